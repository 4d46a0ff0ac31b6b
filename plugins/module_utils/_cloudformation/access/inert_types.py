"""The resource types and properties that are taken to grant nothing.

`make resource-types` writes both lists: they have what the schemas of CloudFormation's registry have, and the other
tables do not. That these grant nothing is model-labelled, from their names and descriptions. Reach over a network,
where data is sent, and a role that is passed to a service are not counted as grants.
"""

from __future__ import annotations

# Each type, with its properties that have a word such as Account or Policy in them, at any depth.
_PROPERTIES_BY_TYPE = """
    ACMPCA::Certificate: ApiPassthrough
    APIPortal::OrganizationDiscoveryConfiguration: DiscoveryFilters
    ARCRegionSwitch::Plan: AssociatedAlarms Workflows
    AccessAnalyzer::Analyzer: AnalyzerConfiguration
    AgentRegistry::RegistryRecord: Descriptors
    AmazonMQ::Broker: PubliclyAccessible ResourceShareArns
    AmplifyGen3::App: PreviewEnvironment ProductionEnvironment
    AmplifyGen3::Environment: EnvironmentRolePermissionMode
    ApiGateway::DomainName: SecurityPolicy
    ApiGateway::DomainNameV2: SecurityPolicy
    ApiGateway::Method: Integration
    ApiGateway::RestApi: SecurityPolicy
    ApiGatewayV2::Api: CorsConfiguration CredentialsArn
    ApiGatewayV2::DomainName: DomainNameConfigurations
    ApiGatewayV2::Integration: CredentialsArn
    AppFabric::AppAuthorization: Credential
    AppFlow::ConnectorProfile: ConnectorProfileConfig
    AppIntegrations::Application: AuthConfig
    AppMesh::Route: Spec
    AppMesh::VirtualGateway: Spec
    AppMesh::VirtualNode: Spec
    AppRunner::Service: NetworkConfiguration
    AppStream::DirectoryConfig: ServiceAccountCredentials
    AppStream::ImageBuilder: AgentAccessConfig
    AppStream::Stack: AgentAccessConfig UserSettings
    AppSync::DataSource: DynamoDBConfig
    ApplicationAutoScaling::ScalingPolicy: PolicyName PolicyType PredictiveScalingPolicyConfiguration
        StepScalingPolicyConfiguration TargetTrackingScalingPolicyConfiguration
    ApplicationInsights::Application: AttachMissingPermission
    ApplicationSignals::ServiceLevelObjective: RequestBasedSli Sli
    Athena::WorkGroup: WorkGroupConfiguration WorkGroupConfigurationUpdates
    AuditManager::Assessment: AwsAccount Scope
    AutoScaling::AutoScalingGroup: AvailabilityZoneImpairmentPolicy InstanceLifecyclePolicy
        InstanceMaintenancePolicy MixedInstancesPolicy TerminationPolicies
    AutoScaling::LaunchConfiguration: AssociatePublicIpAddress
    AutoScaling::ScalingPolicy: PolicyType
    AutoScaling::WarmPool: InstanceReusePolicy
    AutoScalingPlans::ScalingPlan: ScalingInstructions
    Backup::ReportPlan: ReportSetting
    BackupExternal::ResourceProvider: ProviderConfiguration
    Batch::ComputeEnvironment: ComputeResources UpdatePolicy
    Batch::JobDefinition: ContainerProperties EcsProperties EksProperties NodeProperties ResourceRetentionPolicy
    Batch::JobQueue: SchedulingPolicyArn
    Batch::QuotaShare: PreemptionConfiguration QuotaShareName ResourceSharingConfiguration
    Batch::SchedulingPolicy: FairsharePolicy QuotaSharePolicy
    BcmPricingCalculator::BillScenario: CostCategoryGroupSharingPreferenceArn GroupSharingPreference
    Bedrock::AutomatedReasoningPolicy: PolicyDefinition
    Bedrock::AutomatedReasoningPolicyVersion: PolicyArn
    Bedrock::DataSource: DataDeletionPolicy DataSourceConfiguration
    Bedrock::Guardrail: AutomatedReasoningPolicyConfig ContentPolicyConfig ContextualGroundingPolicyConfig
        SensitiveInformationPolicyConfig TopicPolicyConfig WordPolicyConfig
    Bedrock::KnowledgeBase: StorageConfiguration
    Bedrock::RetrievalInstruction: Instruction
    BedrockAgentCore::BrowserCustom: EnterprisePolicies
    BedrockAgentCore::CapacityProvider: PermissionsConfiguration
    BedrockAgentCore::ConsentPortal: IdpConfig
    BedrockAgentCore::GatewayTarget: CertificateConfigurations CredentialProviderConfigurations TargetConfiguration
    BedrockAgentCore::Harness: Skills Tools
    BedrockAgentCore::OAuth2CredentialProvider: CredentialProviderVendor Oauth2ProviderConfigInput
    BedrockAgentCore::PaymentConnector: CredentialProviderConfigurations
    BedrockAgentCore::PaymentCredentialProvider: CredentialProviderVendor
    BillingConductor::BillingGroup: AccountGrouping PrimaryAccountId
    BillingConductor::CustomLineItem: AccountId
    Cassandra::Table: AutoScalingSpecifications ReplicaSpecifications
    CertificateManager::AcmeEndpoint: CertificateAuthority
    Chime::Channel: ElasticChannelConfiguration
    CloudExtensions::Profile: ExtensionDefaults
    CloudExtensions::ProfileEntry: Interfaces VersionPolicy
    CloudFormation::GeneratedTemplate: TemplateConfiguration
    CloudFormation::TypeActivation: PublicTypeArn
    CloudFront::CachePolicy: CachePolicyConfig
    CloudFront::ContinuousDeploymentPolicy: ContinuousDeploymentPolicyConfig
    CloudFront::Distribution: DistributionConfig
    CloudFront::DistributionTenant: Customizations
    CloudFront::FieldLevelEncryptionProfile: FieldLevelEncryptionProfileConfig
    CloudFront::OriginRequestPolicy: OriginRequestPolicyConfig
    CloudFront::ResponseHeadersPolicy: ResponseHeadersPolicyConfig
    CloudFront::VpcOrigin: VpcOriginEndpointConfig
    CloudHSM::Cluster: BackupRetentionPolicy
    CloudWatch::Alarm: Metrics
    CloudWatch::AnomalyDetector: MetricMathAnomalyDetector SingleMetricAnomalyDetector
    CloudWatch::Integration: Credential
    CloudWatch::MetricStream: IncludeLinkedAccountsMetrics
    CodeBuild::Project: Environment
    Cognito::UserPool: AccountRecoverySetting AdminCreateUserConfig EmailConfiguration Policies
    Cognito::UserPoolClient: AnalyticsConfiguration
    Cognito::UserPoolDomain: CustomDomainConfig
    Cognito::UserPoolRegionalConfigurationAttachment: EmailConfiguration
    Cognito::UserPoolRiskConfigurationAttachment: AccountTakeoverRiskConfiguration
        CompromisedCredentialsRiskConfiguration
    ComputeOptimizer::AutomationRule: OrganizationConfiguration
    Config::ConfigRule: Source
    Config::ConfigurationAggregator: AccountAggregationSources
    Config::Connector: ConnectorConfiguration
    Config::OrganizationConfigRule: ExcludedAccounts OrganizationCustomPolicyRuleMetadata
    CredentialBroker::CredentialProvider: CredentialProviderPoolIdentifier ProviderConfigurationInput
    CustomerProfiles::SegmentDefinition: SegmentGroups
    DLM::LifecyclePolicy: DefaultPolicy PolicyClass PolicyDetails
    DMS::Endpoint: MicrosoftSqlServerSettings S3Settings
    DMS::InstanceProfile: PubliclyAccessible
    DMS::ReplicationInstance: PubliclyAccessible
    DRS::ReplicationConfigurationTemplate: CreatePublicIP PitPolicy
    DRS::SourceNetwork: OriginAccountID
    DataSync::LocationHDFS: KerberosPrincipal
    DataSync::LocationSMB: KerberosPrincipal
    DataSync::Task: Options
    DataZone::Connection: AwsLocation EnableTrustedIdentityPropagation Props
    DataZone::DataSource: Configuration
    DataZone::Environment: EnvironmentAccountIdentifier EnvironmentAccountRegion
    DataZone::EnvironmentProfile: AwsAccountId AwsAccountRegion
    DataZone::ProjectProfile: EnvironmentConfigurations
    DevOpsAgent::Association: Configuration
    DevOpsAgent::Service: ServiceDetails
    DirectConnect::PublicVirtualInterface: AllocatePublicVirtualInterfaceRoleArn
    DynamoDB::GlobalTable: GlobalSecondaryIndexes Replicas WriteProvisionedThroughputSettings
    EC2::ClientVpnEndpoint: ConnectionLogOptions
    EC2::EC2Fleet: ExcessCapacityTerminationPolicy LaunchTemplateConfigs
    EC2::EIP: PublicIpv4Pool
    EC2::FcaPolicy: InstanceFcaPolicyDocument NatFcaPolicyDocument PcxFcaPolicyDocument
    EC2::FcaPolicyAssociation: FcaPolicyId
    EC2::FlowLog: DeliverCrossAccountRole DeliverLogsPermissionArn
    EC2::IPAM: MeteredAccount
    EC2::IPAMPool: PublicIpSource PubliclyAdvertisable
    EC2::Instance: NetworkInterfaces
    EC2::IpPoolRouteTableAssociation: PublicIpv4Pool
    EC2::KeyPair: PublicKeyMaterial
    EC2::LaunchTemplate: LaunchTemplateData
    EC2::NetworkAclEntry: NetworkAclId
    EC2::NetworkInsightsAnalysis: AdditionalAccounts
    EC2::NetworkInterface: PublicIpDnsHostnameTypeSpecification
    EC2::SpotFleet: SpotFleetRequestConfigData
    EC2::SqlHaStandbyDetectedInstance: SqlServerCredentials
    EC2::Subnet: MapPublicIpOnLaunch
    EC2::SubnetNetworkAclAssociation: NetworkAclId
    EC2::TransitGateway: AutoAcceptSharedAttachments
    EC2::TransitGatewayMeteringPolicyEntry: MeteredAccount PolicyRuleNumber TransitGatewayMeteringPolicyId
    EC2::TransitGatewayMulticastDomain: Options
    EC2::TransitGatewayPeeringAttachment: PeerAccountId
    EC2::TransitGatewayPolicyTableAssociation: TransitGatewayPolicyTableId
    EC2::TransitGatewayPolicyTableEntry: PolicyRule PolicyRuleNumber TransitGatewayPolicyTableId
    EC2::VPNConnection: PreSharedKeyStorage VpnTunnelOptionsSpecifications
    EC2::VerifiedAccessInstance: LoggingConfigurations
    ECR::PullThroughCacheRule: CredentialArn
    ECR::PullTimeUpdateExclusion: PrincipalArn
    ECR::Repository: LifecyclePolicy
    ECS::DaemonTaskDefinition: ContainerDefinitions
    ECS::ExpressGatewayService: PrimaryContainer
    ECS::Gateway: Configuration
    ECS::Service: NetworkConfiguration
    ECS::TaskDefinition: ContainerDefinitions TrustedExecutionConfiguration Volumes
    ECS::TaskSet: NetworkConfiguration
    EFS::FileSystem: BackupPolicy BypassPolicyLockoutSafetyCheck LifecyclePolicies
    EKS::Cluster: ResourcesVpcConfig UpgradePolicy
    EMR::Cluster: AutoTerminationPolicy Instances KerberosAttributes ManagedScalingPolicy
    EMR::InstanceGroupConfig: AutoScalingPolicy
    EMR::Studio: TrustedIdentityPropagationEnabled
    EMRContainers::SecurityConfiguration: SecurityConfigurationData
    EVS::Environment: InitialVlans
    ElastiCache::GlobalReplicationGroup: Members
    ElasticLoadBalancing::LoadBalancer: AccessLoggingPolicy AppCookieStickinessPolicy ConnectionDrainingPolicy
        LBCookieStickinessPolicy Listeners Policies
    ElasticLoadBalancingV2::Listener: AlpnPolicy SslPolicy
    Elasticsearch::Domain: DomainEndpointOptions
    EventSchemas::Discoverer: CrossAccount
    Events::Rule: Targets
    EventsV2::Subscriber: RetryPolicy
    FIS::ExperimentTemplate: ExperimentOptions
    FIS::TargetAccountConfiguration: AccountId
    FMS::Policy: DeleteAllPolicyResources ExcludeMap IncludeMap PolicyDescription PolicyName
        SecurityServicePolicyData
    FSx::DataRepositoryAssociation: S3
    FSx::FileSystem: LustreConfiguration WindowsConfiguration
    FSx::SnapmirrorRelationship: PolicyId
    FSx::StorageVirtualMachine: ActiveDirectoryConfiguration
    FSx::Volume: OntapConfiguration
    GameLift::ContainerFleet: GameSessionCreationLimitPolicy InstanceInboundPermissions
        NewGameSessionProtectionPolicy ScalingPolicies
    GameLift::Fleet: EC2InboundPermissions InstanceRoleCredentialsProvider NewGameSessionProtectionPolicy
        PeerVpcAwsAccountId ResourceCreationLimitPolicy ScalingPolicies
    GameLift::GameServerGroup: AutoScalingPolicy GameServerProtectionPolicy
    GameLift::GameSessionQueue: PlayerLatencyPolicies
    GammaDilithium::JobDefinition: ContainerProperties EcsProperties EksProperties NodeProperties
    Glue::Connection: ConnectionInput
    Glue::ConnectionType: ConnectorAuthenticationConfiguration
    Glue::Crawler: LakeFormationConfiguration RecrawlPolicy SchemaChangePolicy
    Grafana::Workspace: PermissionType
    Greengrass::FunctionDefinition: InitialVersion
    Greengrass::FunctionDefinitionVersion: Functions
    Greengrass::ResourceDefinition: InitialVersion
    Greengrass::ResourceDefinitionVersion: Resources
    GreengrassV2::ComponentVersion: LambdaFunction
    GreengrassV2::Deployment: DeploymentPolicies
    IVS::Channel: MultitrackInputConfiguration
    ImageBuilder::DistributionConfiguration: Distributions
    ImageBuilder::ImagePipeline: Schedule
    ImageBuilder::LifecyclePolicy: PolicyDetails
    InspectorV2::CisScanConfiguration: Targets
    InspectorV2::Filter: FilterCriteria
    Interconnect::Connection: RemoteAccount RemoteOwnerAccount
    InternetMonitor::Monitor: IncludeLinkedAccounts LinkedAccountId
    Invoicing::InvoiceUnit: Rule
    Invoicing::ProcurementPortalPreference: ProcurementPortalSharedSecret TestEnvPreference
    IoT::AccountAuditConfiguration: AccountId AuditCheckConfigurations
    IoT::DomainConfiguration: TlsConfig
    IoT::Logging: AccountId
    IoT::MitigationAction: ActionParams
    IoT::Policy: PolicyName
    IoTCoreDeviceAdvisor::SuiteDefinition: SuiteDefinitionConfiguration
    IoTManagedIntegrations::ManagedThing: CredentialLockerId
    IoTWireless::PartnerAccount: AccountLinked PartnerAccountId
    KMS::Key: BypassPolicyLockoutSafetyCheck
    KafkaConnect::Connector: Capacity
    Kendra::DataSource: DataSourceConfiguration
    KinesisFirehose::DeliveryStream: DatabaseSourceConfiguration SnowflakeDestinationConfiguration
    Lambda::CapacityProvider: CapacityProviderScalingConfig PermissionsConfig
    Lambda::CodeSigningConfig: CodeSigningPolicies
    Lambda::Url: Cors
    Lambda::Version: RuntimePolicy
    Lex::Bot: BotMembers
    LicenseManagerUserSubscriptions::LicenseServerEndpoint: LicenseServerSettings
    Lightsail::Container: ContainerServiceDeployment PublicDomainNames
    Lightsail::Database: PubliclyAccessible
    Lightsail::Distribution: Origin
    Lightsail::LoadBalancer: TlsPolicyName
    Logs::LogAnomalyDetector: AccountId
    Logs::LogGroup: FieldIndexPolicies
    M2::Environment: PubliclyAccessible
    MGN::LaunchConfigurationTemplate: AssociatePublicIpAddress
    MGN::ReplicationConfigurationTemplate: CreatePublicIP
    MSK::Cluster: BrokerNodeGroupInfo
    MSK::Replicator: KafkaClusters
    ManagedBlockchain::Node: MemberId
    MediaConnect::DestinationEndpoint: Configuration
    MediaConnect::FlowOutput: RtmpPushSettings
    MediaConnect::RouterNetworkInterface: Configuration
    MediaConnect::RouterOutput: Configuration
    MediaConnect::SourceEndpoint: Configuration
    MediaLive::Channel: InputAttachments Vpc
    MediaStore::Container: CorsPolicy LifecyclePolicy MetricPolicy
    MediaTailor::PlaybackConfiguration: AvailSuppression
    Neptune::DBInstance: PubliclyAccessible
    NeptuneGraph::Graph: PublicConnectivity
    NetworkFirewall::Firewall: FirewallPolicyArn FirewallPolicyChangeProtection
    NetworkFirewall::FirewallPolicy: FirewallPolicy FirewallPolicyName
    NetworkFlowMonitor::Scope: Targets
    NetworkManager::ConnectAttachment: RoutingPolicyLabel
    NetworkManager::CoreNetwork: PolicyDocument
    NetworkManager::DirectConnectGatewayAttachment: RoutingPolicyLabel
    NetworkManager::SiteToSiteVpnAttachment: RoutingPolicyLabel
    NetworkManager::TransitGatewayRouteTableAttachment: RoutingPolicyLabel
    NetworkManager::VpcAttachment: RoutingPolicyLabel
    NetworkSecurityManager::Deployment: AssociatedPolicyList DeploymentConfiguration
    NetworkSecurityManager::Policy: PolicyConfiguration PolicyDescription PolicyName
    ODB::AutonomousDatabase: PermissionLevel
    ObservabilityAdmin::Connector: TelemetryManifest
    Omics::Configuration: RunConfigurations
    Omics::Workflow: ContainerRegistryMap
    Omics::WorkflowVersion: ContainerRegistryMap
    OpenSearchServerless::LifecyclePolicy: Policy
    OpenSearchService::Domain: DomainEndpointOptions
    OpsWorks::Layer: AutoAssignPublicIps
    PCAConnectorAD::Template: Definition
    PCS::ComputeNodeGroup: NodeLifecycleActions
    Panorama::PackageVersion: OwnerAccount
    Pipes::Pipe: SourceParameters TargetParameters
    QBusiness::Plugin: AuthConfiguration
    QuickSight::ActionConnector: AuthenticationConfig AwsAccountId
    QuickSight::Agent: AwsAccountId CustomPromptInput
    QuickSight::Analysis: AwsAccountId Definition
    QuickSight::DLPSetting: AwsAccountId ProviderConfig
    QuickSight::Dashboard: AwsAccountId DashboardPublishOptions Definition
    QuickSight::DataSet: AwsAccountId IngestionWaitPolicy
    QuickSight::DataSource: AlternateDataSourceParameters AwsAccountId Credentials DataSourceParameters
    QuickSight::Flow: AwsAccountId
    QuickSight::Folder: AwsAccountId
    QuickSight::KnowledgeBase: AwsAccountId
    QuickSight::LimitsProfile: AccountId
    QuickSight::RefreshSchedule: AwsAccountId
    QuickSight::Space: AwsAccountId
    QuickSight::Template: AwsAccountId Definition
    QuickSight::Theme: AwsAccountId
    QuickSight::Topic: AwsAccountId
    QuickSight::TopicV2: AwsAccountId
    QuickSight::VPCConnection: AwsAccountId
    RDS::DBCluster: PubliclyAccessible
    RDS::DBClusterEndpoint: ExcludedMembers StaticMembers
    RDS::DBInstance: PubliclyAccessible TdeCredentialArn TdeCredentialPassword
    RDS::DBShardGroup: PubliclyAccessible
    RDS::OptionGroup: OptionConfigurations
    RTBFabric::OutboundExternalLink: PublicEndpoint
    RUM::AppMonitor: ResourcePolicy
    Redshift::Cluster: OwnerAccount PubliclyAccessible SnapshotCopyGrantName
    RedshiftServerless::Workgroup: PubliclyAccessible SnapshotOwnerAccount
    Rekognition::StreamProcessor: DataSharingPreference
    ResilienceHub::App: PermissionModel ResiliencyPolicyArn ResourceMappings
    ResilienceHub::ResiliencyPolicy: Policy PolicyDescription PolicyName
    ResilienceHubV2::Service: PermissionModel PolicyArn
    ResilienceHubV2::UserJourney: PolicyArn
    Route53::HostedZone: HostedZoneFeatures
    Route53::TrafficPolicyInstance: TrafficPolicyId TrafficPolicyVersion
    Route53GlobalResolver::GlobalResolver: PublicIpStatus
    S3::AccessPoint: BucketAccountId
    S3::Bucket: AnalyticsConfigurations InventoryConfigurations
    S3::MultiRegionAccessPoint: Regions
    S3::StorageLens: StorageLensConfiguration
    S3Express::AccessPoint: BucketAccountId
    S3Express::DirectoryBucket: InventoryConfigurations
    S3Tables::StorageLens: DataExport
    SES::ConfigurationSet: DeliveryOptions TrackingOptions VdmOptions
    SES::MailManagerIngressPoint: NetworkConfiguration TlsPolicy TrafficPolicyId
    SES::MailManagerRuleSet: Rules
    SES::MailManagerTrafficPolicy: PolicyStatements TrafficPolicyName
    SES::ReceiptFilter: Filter
    SES::ReceiptRule: Rule
    SES::Tenant: ReputationEntity
    SES::VdmAttributes: GuardianAttributes
    SMSVOICE::Pool: SharedRoutesEnabled
    SNS::Subscription: DeliveryPolicy FilterPolicy FilterPolicyScope RedrivePolicy ReplayPolicy
    SNS::Topic: ArchivePolicy
    SQS::Queue: RedriveAllowPolicy RedrivePolicy
    SSM::CloudConnector: Configuration
    SSM::Parameter: Policies
    SSMIncidents::ResponsePlan: Actions
    SageMaker::Cluster: InstanceGroups RestrictedInstanceGroupsConfig
    SageMaker::ClusterSchedulerConfig: SchedulerConfig
    SageMaker::ComputeQuota: ComputeQuotaConfig ComputeQuotaTarget
    SageMaker::Domain: DefaultUserSettings DomainSettings
    SageMaker::Endpoint: DeploymentConfig
    SageMaker::EndpointConfig: ProductionVariants ShadowProductionVariants
    SageMaker::InferenceComponent: DeploymentConfig
    SageMaker::Model: Containers PrimaryContainer
    SageMaker::UserProfile: UserSettings
    Scheduler::Schedule: Target
    SecurityAgent::Pentest: Assets
    SecurityHub::AutomationRule: Criteria
    SecurityHub::ConfigurationPolicy: ConfigurationPolicy
    SecurityHub::Insight: Filters
    SecurityHub::PolicyAssociation: ConfigurationPolicyId
    SecurityLake::AwsLogSource: Accounts
    ServiceDiscovery::Service: DnsConfig
    Shield::ProtectionGroup: Members
    SupportApp::AccountAlias: AccountAlias
    SystemsManagerSAP::Application: Credentials
    Timestream::InfluxDBCluster: PubliclyAccessible
    Timestream::InfluxDBInstance: PubliclyAccessible
    Transfer::Connector: SecurityPolicyName SftpConfig
    Transfer::Server: SecurityPolicyName
    Transfer::WebApp: WebAppEndpointPolicy
    UXC::AccountCustomization: AccountColor
    VpcLattice::ServiceNetwork: SharingConfig
    WAFRegional::WebACLAssociation: WebACLId
    WAFv2::RuleGroup: MonetizationConfig
    WAFv2::WebACL: MonetizationConfig
    WAFv2::WebACLAssociation: WebACLArn
    WellArchitected::AgentProfile: AggregationConfiguration
    WellArchitected::Workload: AccountIds DiscoveryConfig
    Wisdom::AIGuardrail: ContentPolicyConfig ContextualGroundingPolicyConfig SensitiveInformationPolicyConfig
        TopicPolicyConfig WordPolicyConfig
    Wisdom::MessageTemplate: DefaultAttributes
    WorkSpaces::Directory: ActiveDirectoryConfig SelfservicePermissions StreamingProperties
    WorkSpacesWeb::BrowserSettings: BrowserPolicy WebContentFilteringPolicy
    WorkSpacesWeb::Portal: TrustStoreArn
"""

# Each service, with its types that have no such property.
_TYPES_BY_SERVICE = """
    ACMPCA: CertificateAuthorityActivation
    APIPortal: DiscoveryConfiguration DiscoveryEnablement ManagedApi PortalPublication Product ProductApiPage
        ProductDisplayOrder ProductManagedApiAssociation ProductPage
    APS: AnomalyDetector RuleGroupsNamespace Scraper Workspace
    ARCZonalShift: AutoshiftObserverNotificationStatus ZonalAutoshiftConfiguration
    AWSExternalAnthropic: Workspace
    AccessAnalyzer: ArchiveRule
    AgentRegistry: Publisher
    AmazonMQ: Configuration ConfigurationAssociation
    Amplify: Domain
    AmplifyGen3: DomainAssociation IntegrationConfiguration IntegrationConnection NetworkConnector
    AmplifyUIBuilder: Component Form Theme
    ApiGateway: Account BasePathMapping BasePathMappingV2 ClientCertificate Deployment DocumentationPart
        DocumentationVersion GatewayResponse Model RequestValidator Resource Stage UsagePlan VpcLink
    ApiGatewayV2: ApiMapping Deployment IntegrationResponse Model PortalProduct RouteResponse RoutingRule Stage
        VpcLink
    AppConfig: Application ConfigurationProfile Deployment DeploymentStrategy Environment ExperimentDefinition
        ExperimentRun Extension ExtensionAssociation HostedConfigurationVersion
    AppFabric: AppBundle Ingestion IngestionDestination
    AppFlow: Connector Flow
    AppIntegrations: DataIntegration EventIntegration
    AppMesh: GatewayRoute Mesh VirtualRouter VirtualService
    AppRunner: AutoScalingConfiguration ObservabilityConfiguration VpcConnector VpcIngressConnection
    AppStream: AppBlock AppBlockBuilder Application ApplicationFleetAssociation Fleet StackFleetAssociation
    AppSync: ApiCache DomainName DomainNameApiAssociation FunctionConfiguration GraphQLSchema Resolver
        SourceApiAssociation Type
    AppTest: TestCase
    ApplicationAutoScaling: ScalableTarget
    ApplicationSignals: Discovery GroupingConfiguration InstrumentationConfig
    Athena: CapacityReservation DataCatalog NamedQuery PreparedStatement SystemTables
    AuditManager: AssessmentFramework Control
    AutoScaling: LifecycleHook ScheduledAction
    B2BI: Capability Partnership Profile Transformer
    BCM: Dashboard ScheduledReport
    BCMDataExports: Export
    Backup: BackupPlan BackupSelection Framework LegalHold RestoreTestingPlan RestoreTestingSelection
        TieringConfiguration
    BackupExternal: Appliance ApplianceNode ResourceTarget
    BackupGateway: Hypervisor
    Batch: ConsumableResource ServiceEnvironment
    BcmPricingCalculator: BillEstimate WorkloadEstimate
    Bedrock: Agent AgentAlias ApplicationInferenceProfile Blueprint DataAutomationLibrary DataAutomationProject Flow
        FlowAlias FlowVersion GuardrailVersion IntelligentPromptRouter Prompt PromptVersion Session
    BedrockAgentCore: ApiKeyCredentialProvider BrowserProfile CodeInterpreterCustom ConfigurationBundle Dataset
        Evaluator GatewayRateLimit HarnessEndpoint Memory OnlineEvaluationConfig RuntimeEndpoint WorkloadIdentity
    BedrockMantle: Project
    Billing: BillingView
    BillingConductor: PricingPlan PricingRule
    Braket: SpendingLimit
    Budgets: Budget
    CDK: Metadata
    CE: AnomalyMonitor AnomalySubscription CostCategory
    CUR: ReportDefinition
    Cases: Case CaseRule Domain Field Layout RelatedItem Template
    Cassandra: Keyspace Type
    CertificateManager: Account AcmeDomainValidation Certificate
    Chatbot: CustomAction
    Chime: AppInstance AppInstanceBot ChannelFlow MediaInsightsPipelineConfiguration
        MediaPipelineKinesisVideoStreamPool SipMediaApplication VoiceConnector
    CleanRoomsML: ConfiguredModelAlgorithm TrainingDataset
    CloudFormation: HookDefaultVersion HookVersion Macro ModuleDefaultVersion ModuleVersion Publisher
        ResourceDefaultVersion ResourceVersion WaitCondition WaitConditionHandle
    CloudFront: AnycastIpList CloudFrontOriginAccessIdentity ConnectionFunction ConnectionGroup
        FieldLevelEncryptionConfig Function KeyValueStore MonitoringSubscription OriginAccessControl
        RealtimeLogConfig
    CloudTrail: Channel Dashboard EventDataStore Trail
    CloudWatch: AccessProfile AlarmMuteRule Alert CompositeAlarm Dashboard Experiment InsightRule LogAlarm
        MetricDataQueryDefinition OTelEnrichment OmniDashboard ResourceMetricsConfiguration Space View
    CodeArtifact: PackageGroup
    CodeBuild: Fleet ReportGroup SourceCredential
    CodeCommit: Repository
    CodeConnections: Connection Host
    CodeDeploy: Application DeploymentConfig DeploymentGroup
    CodeGuruReviewer: RepositoryAssociation
    CodePipeline: CustomActionType Pipeline
    CodeStar: GitHubRepository
    CodeStarConnections: Connection RepositoryLink SyncConfiguration
    CodeStarNotifications: NotificationRule
    Cognito: LogDeliveryConfiguration ManagedLoginBranding Terms UserPoolClientSessionConfigurationAttachment
        UserPoolReplica UserPoolResourceServer UserPoolSessionConfigurationAttachment
        UserPoolUICustomizationAttachment
    Comprehend: DocumentClassifierEndpoint EntityRecognizerEndpoint Flywheel
    Config: ConfigurationRecorder DeliveryChannel RemediationConfiguration StoredQuery
    Connect: AgentStatus ApprovedOrigin ContactFlow ContactFlowModule ContactFlowModuleAlias
        ContactFlowModuleVersion ContactFlowVersion DataTable DataTableAttribute DataTableRecord EmailAddress
        EvaluationForm HoursOfOperation Instance InstanceStorageConfig IntegrationAssociation Metric Notification
        PhoneNumber PredefinedAttribute Prompt Queue QuickConnect RoutingProfile Rule TaskTemplate TestCase
        TrafficDistributionGroup UseCase UserHierarchyGroup UserHierarchyStructure View ViewVersion Vocabulary
        Workspace
    ConnectCampaigns: Campaign
    ConnectCampaignsV2: Campaign InstanceIntegration InstanceOnboarding
    CredentialBroker: CredentialProviderPool
    CustomerProfiles: CalculatedAttributeDefinition Domain DomainObjectType EventStream EventTrigger Integration
        IntentDefinition ObjectType Recommender RecommenderFilter RecommenderSchema
    DAX: Cluster ParameterGroup SubnetGroup
    DMS: Certificate DataMigration DataProvider EventSubscription MigrationProject ReplicationConfig
        ReplicationSubnetGroup ReplicationTask
    DRS: LaunchConfigurationTemplate RecoveryPlan
    DSQL: Stream
    DataBrew: Dataset Job Project Recipe Ruleset Schedule
    DataExchange: DataSet EventAction
    DataPipeline: Pipeline
    DataSync: Agent LocationAzureBlob LocationEFS LocationFSxLustre LocationFSxONTAP LocationFSxOpenZFS
        LocationFSxWindows LocationNFS LocationObjectStorage LocationS3
    DataZone: Domain DomainUnit EnvironmentActions FormType
    Deadline: Budget Farm Fleet LicenseEndpoint Limit MeteredProduct Monitor Queue QueueEnvironment
        QueueFleetAssociation QueueLimitAssociation StorageProfile Worker
    DevOpsAgent: AgentSpace Asset PrivateConnection Trigger
    DevOpsGuru: LogAnomalyDetectionIntegration NotificationChannel ResourceCollection
    DeviceFarm: DevicePool InstanceProfile NetworkProfile Project TestGridProject Upload VPCEConfiguration
    DirectConnect: Connection DirectConnectGateway DirectConnectGatewayAssociation Lag PrivateVirtualInterface
        ResiliencyGroup TransitVirtualInterface
    DirectoryService: MicrosoftAD SimpleAD
    DocDB: DBCluster DBClusterParameterGroup DBInstance DBSubnetGroup EventSubscription GlobalCluster
    DocDBElastic: Cluster ClusterSnapshot
    EC2: ApplicationStatusCheck CapacityManagerDataExport CapacityReservation CapacityReservationFleet
        CarrierGateway ClientVpnRoute ClientVpnTargetNetworkAssociation CustomerGateway DHCPOptions EIPAssociation
        EgressOnlyInternetGateway FpgaImage GatewayRouteTableAssociation Host IPAMAllocation IPAMPoolCidr
        IPAMPrefixListResolver IPAMPrefixListResolverTarget IPAMResourceDiscovery IPAMResourceDiscoveryAssociation
        IPAMScope IPv4Pool InstanceConnectEndpoint InstanceEventWindow InternetGateway
        IpamExternalResourceVerificationToken IpamInternetRegistryAssociation LocalGatewayRoute
        LocalGatewayRouteTable LocalGatewayRouteTableVPCAssociation
        LocalGatewayRouteTableVirtualInterfaceGroupAssociation LocalGatewayVirtualInterface
        LocalGatewayVirtualInterfaceGroup NatGateway NetworkAcl NetworkInsightsAccessScope
        NetworkInsightsAccessScopeAnalysis NetworkInsightsPath NetworkInterfaceAttachment
        NetworkPerformanceMetricSubscription PlacementGroup PrefixList Route RouteServer RouteServerAssociation
        RouteServerEndpoint RouteServerPeer RouteServerPropagation RouteTable SecondaryNetwork SecurityGroup
        SecurityGroupEgress SecurityGroupIngress SecurityGroupVpcAssociation Snapshot SubnetCidrBlock
        SubnetCidrReservation SubnetRouteTableAssociation TrafficMirrorFilter TrafficMirrorFilterRule
        TrafficMirrorSession TrafficMirrorTarget TransitGatewayAttachment TransitGatewayAttachmentNatConfiguration
        TransitGatewayConnect TransitGatewayConnectPeer TransitGatewayMeteringPolicy
        TransitGatewayMulticastDomainAssociation TransitGatewayMulticastGroupMember
        TransitGatewayMulticastGroupSource TransitGatewayNetworkFunctionAttachment TransitGatewayPolicyTable
        TransitGatewayRoute TransitGatewayRouteTable TransitGatewayRouteTableAssociation
        TransitGatewayRouteTablePropagation TransitGatewayVpcAttachment VPC VPCCidrBlock VPCDHCPOptionsAssociation
        VPCEncryptionControl VPCEndpointConnectionNotification VPCEndpointService VPCGatewayAttachment
        VPCPeeringConnection VPNConcentrator VPNConnectionRoute VPNGateway VPNGatewayRoutePropagation Volume
        VolumeAttachment
    ECR: RegistryScanningConfiguration SigningConfiguration
    ECS: CapacityProvider Cluster ClusterCapacityProviderAssociations Daemon GatewayClusterAssociations
        PrimaryTaskSet
    EFS: MountTarget
    EKS: CertificateAuthority FargateProfile Nodegroup
    EMR: InstanceFleetConfig SecurityConfiguration Step WALWorkspace
    EMRContainers: Endpoint JobTemplate VirtualCluster
    EMRServerless: Application
    ElastiCache: CacheCluster ParameterGroup ReplicationGroup SecurityGroup SecurityGroupIngress ServerlessCache
        ServerlessCacheSnapshot Snapshot SubnetGroup
    ElasticBeanstalk: Application ApplicationVersion ConfigurationTemplate Environment
    ElasticLoadBalancingProxy: CertificateAssociation Proxy
    ElasticLoadBalancingV2: ListenerCertificate LoadBalancer TargetGroup
    ElementalInference: Dictionary Feed
    EntityResolution: IdMappingWorkflow IdNamespace MatchingWorkflow SchemaMapping
    EventSchemas: Registry Schema
    Events: ApiDestination Archive Connection Endpoint
    EventsV2: EventBus EventSource
    Evidently: Experiment Feature Launch Project Segment
    FMS: ApplicationsList NotificationChannel ProtocolsList ResourceSet
    FSx: Backup ClusterPeer FileCache SnapmirrorPolicy Snapshot SnapshotPolicy StorageVirtualMachinePeer
    Forecast: Dataset DatasetGroup
    FraudDetector: Detector EntityType EventType Label List Outcome Variable
    GameLift: Alias Build ContainerGroupDefinition Location MatchmakingConfiguration MatchmakingRuleSet Script
    GameLiftStreams: Application StreamGroup
    GlobalAccelerator: Accelerator EndpointGroup Listener
    Glue: Blueprint Classifier CustomEntityType DataCatalogEncryptionSettings DataQualityRuleset
        IdentityCenterConfiguration Integration IntegrationResourceProperty Job MLTransform Partition Registry
        Schema SchemaVersion SchemaVersionMetadata SecurityConfiguration Session Table TableOptimizer Trigger
        UsageProfile UserDefinedFunction Workflow
    Greengrass: ConnectorDefinition ConnectorDefinitionVersion CoreDefinition CoreDefinitionVersion DeviceDefinition
        DeviceDefinitionVersion Group GroupVersion LoggerDefinition LoggerDefinitionVersion SubscriptionDefinition
        SubscriptionDefinitionVersion
    GroundStation: Config DataflowEndpointGroup DataflowEndpointGroupV2 MissionProfile
    GuardDuty: CustomDetectionRuleAssociation Detector Filter IPSet MalwareProtectionPlan PublishingDestination
        ThreatEntitySet ThreatIntelSet TrustedEntitySet
    HealthAgent: Domain
    HealthImaging: Datastore
    HealthLake: DataTransformationProfile
    IAM: ServerCertificate
    IVS: AdConfiguration EncoderConfiguration IngestConfiguration PlaybackRestrictionPolicy RecordingConfiguration
        Stage StorageConfiguration
    IVSChat: LoggingConfiguration Room
    IdentityStore: Group
    ImageBuilder: Component ContainerRecipe Image ImageRecipe InfrastructureConfiguration Workflow
    Inspector: AssessmentTarget AssessmentTemplate ResourceGroup
    InspectorV2: CodeSecurityIntegration CodeSecurityScanConfiguration Connector
    IoT: BillingGroup Command CustomMetric Dimension EncryptionConfiguration FleetMetric Job JobTemplate OTAUpdate
        ResourceSpecificLogging ScheduledAudit SecurityProfile SoftwarePackage SoftwarePackageVersion Stream Thing
        ThingGroup ThingType TopicRuleDestination
    IoTAnalytics: Channel Dataset Datastore Pipeline
    IoTFleetWise: Campaign DecoderManifest Fleet ModelManifest SignalCatalog StateTemplate Vehicle
    IoTManagedIntegrations: AccountAssociation CloudConnector CredentialLocker OtaTask ProvisioningProfile
    IoTSiteWise: Application Asset AssetModel ComputationModel Dashboard Dataset Gateway Pipeline Portal Project
        Task Workspace
    IoTThingsGraph: FlowTemplate
    IoTTwinMaker: ComponentType Entity Scene SyncJob Workspace
    IoTWireless: Destination DeviceProfile FuotaTask MulticastGroup NetworkAnalyzerConfiguration ServiceProfile
        TaskDefinition WirelessDevice WirelessDeviceImportTask WirelessGateway
    KMS: Alias
    KafkaConnect: CustomPlugin WorkerConfiguration
    Kendra: Faq FeaturedResultsSet QuerySuggestionsBlockList Thesaurus
    KendraRanking: ExecutionPlan
    Kinesis: Channel Queue Stream StreamConsumer
    KinesisAnalytics: Application ApplicationOutput ApplicationReferenceDataSource
    KinesisAnalyticsV2: Application ApplicationCloudWatchLoggingOption ApplicationOutput
        ApplicationReferenceDataSource Snapshot
    KinesisVideo: SignalingChannel Stream
    LakeFormation: Tag
    Lambda: Alias EventInvokeConfig EventSourceMapping Function Layer LayerVersion MicrovmImage NetworkConnector
        Runtime RuntimeAlias RuntimeVersion WebFunction WebFunctionRevision
    Lex: BotAlias BotVersion
    LicenseManager: License LicenseAssetGroup LicenseAssetRuleSet LicenseConfiguration ReportGenerator
    LicenseManagerLinuxSubscriptions: SubscriptionProvider
    Lightsail: Alarm Certificate ContactMethod DatabaseSnapshot Disk DiskSnapshot Domain Instance InstanceSnapshot
        KeyPair LoadBalancerTlsCertificate StaticIp
    Location: GeofenceCollection Map PlaceIndex RouteCalculator Tracker TrackerConsumer
    Logs: Delivery DeliverySource LogStream MetricFilter QueryDefinition ScheduledQuery StorageTierPolicy
        SubscriptionFilter Transformer
    LookoutEquipment: InferenceScheduler
    M2: Application Deployment
    MGN: Application Connector NetworkMigrationDefinition Wave
    MSK: Channel Configuration ServerlessCluster Topic VpcConnection
    MWAA: Environment
    MWAAServerless: Workflow
    Macie: AllowList CustomDataIdentifier FindingsFilter Session
    MediaConnect: Bridge BridgeOutput BridgeSource Flow FlowMediaStream FlowSource FlowVpcInterface Gateway
        RouterInput
    MediaConvert: CertificateAssociation JobTemplate Preset Queue
    MediaLive: ChannelPlacementGroup CloudWatchAlarmTemplate CloudWatchAlarmTemplateGroup Cluster
        EventBridgeRuleTemplate EventBridgeRuleTemplateGroup Input InputSecurityGroup Multiplex Multiplexprogram
        Network Node SdiSource SignalMap
    MediaPackage: Asset Channel PackagingConfiguration
    MediaPackageV2: Channel ChannelGroup OriginEndpoint
    MediaTailor: Channel Function LiveSource PrefetchSchedule Program SourceLocation VodSource
    MemoryDB: MultiRegionCluster ParameterGroup Snapshot SubnetGroup
    Neptune: DBCluster DBClusterParameterGroup DBParameterGroup DBSubnetGroup EventSubscription GlobalCluster
    NeptuneGraph: GraphSnapshot PrivateGraphEndpoint
    NetworkFirewall: ContainerAssociation LoggingConfiguration RuleGroup TLSInspectionConfiguration
        VpcEndpointAssociation
    NetworkFlowMonitor: Monitor PerformanceMonitor
    NetworkManager: ConnectPeer Connection ContextStore ContextStoreAssociation CoreNetworkPrefixListAssociation
        CustomerGatewayAssociation Device GlobalNetwork Link LinkAssociation Site SseConnect
        SseConnectTransitGatewayAttachment TransitGatewayPeering TransitGatewayRegistration
    NetworkMonitor: Monitor Probe
    NetworkSecurityManager: Rule Scope Template
    NimbleStudio: Studio
    Notifications: ChannelAssociation EventRule ManagedNotificationAccountContactAssociation
        ManagedNotificationAdditionalChannelAssociation NotificationConfiguration NotificationHub
        OrganizationalUnitAssociation
    NotificationsContacts: EmailContact
    NovaAct: WorkflowDefinition
    ODB: AutonomousDatabaseBackup CloudAutonomousVmCluster CloudExadataInfrastructure OdbPeeringConnection
    OSIS: PipelineEndpoint
    ObservabilityAdmin: DatasetIntegration OrganizationTelemetryRule S3TableIntegration TelemetryEnrichment
        TelemetryPipelines TelemetryRule
    Omics: AnnotationStore ReferenceStore RunCache RunGroup VariantStore
    OpenSearch: DataSource
    OpenSearchMemory: Space
    OpenSearchServerless: Collection CollectionGroup CollectionIndex Index VpcEndpoint
    OpenSearchService: ReplicationPeer
    OpsWorks: App ElasticLoadBalancerAttachment Instance Volume
    Outposts: Outpost Site
    PCAConnectorAD: Connector DirectoryRegistration ServicePrincipalName
    PCAConnectorSCEP: Connector
    PCS: Cluster Queue
    PI: PerfReports
    Panorama: ApplicationInstance Package
    PaymentCryptography: Alias
    Personalize: Campaign Dataset DatasetGroup EventTracker Filter MetricAttribution Recommender Schema Solution
    Pinpoint: ADMChannel APNSChannel APNSSandboxChannel APNSVoipChannel APNSVoipSandboxChannel App
        ApplicationSettings BaiduChannel Campaign EmailChannel EmailTemplate EventStream GCMChannel InAppTemplate
        PushTemplate SMSChannel Segment SmsTemplate VoiceChannel
    PinpointEmail: ConfigurationSet ConfigurationSetEventDestination DedicatedIpPool Identity
    Polly: Lexicon
    PricingPlanManager: Subscription
    Proton: EnvironmentTemplate ServiceTemplate
    QBusiness: DataSource Index Retriever
    QLDB: Stream
    QuickSight: Brand Customization Group OAuthClientApplication
    RDS: ClusterSnapshot CustomDBEngineVersion DBClusterParameterGroup DBParameterGroup DBProxy DBProxyEndpoint
        DBProxyTargetGroup DBSecurityGroup DBSecurityGroupIngress DBSnapshot DBSubnetGroup Deployment
        EventSubscription GlobalCluster Integration
    RTBFabric: InboundExternalLink Link LinkRoutingRule RequesterGateway
    Rbin: Rule
    Redshift: ClusterParameterGroup ClusterSecurityGroup ClusterSecurityGroupIngress ClusterSubnetGroup
        EndpointAccess EventSubscription Integration QEV2IdcApplication ScheduledAction Snapshot SnapshotSchedule
        UsageLimit
    RedshiftServerless: ExpressConfiguration Snapshot
    RefactorSpaces: Application Environment Route Service
    Rekognition: Collection Dataset Project
    ResilienceHubV2: ServiceFunction
    ResourceExplorer2: DefaultViewAssociation Index View
    ResourceGroups: Group TagSyncTask
    RoboMaker: Fleet Robot RobotApplication RobotApplicationVersion SimulationApplication
        SimulationApplicationVersion
    Route53: CidrCollection DNSSEC DelegationSet HealthCheck HealthCheckSource KeySigningKey QueryLoggingConfig
        RecordSet RecordSetGroup RecordSetProtection TrafficPolicy
    Route53GlobalResolver: AccessSource CoreNetworkEndpoint DnsView FirewallDomainList FirewallRule
        HostedZoneAssociation
    Route53Profiles: Profile ProfileAssociation ProfileResourceAssociation
    Route53RecoveryControl: Cluster ControlPanel RoutingControl SafetyRule
    Route53RecoveryReadiness: Cell ReadinessCheck RecoveryGroup ResourceSet
    Route53Resolver: FirewallConfig FirewallDomainList FirewallRuleGroup FirewallRuleGroupAssociation
        OutpostResolver ResolverConfig ResolverDNSSECConfig ResolverEndpoint ResolverQueryLoggingConfig
        ResolverQueryLoggingConfigAssociation ResolverRule ResolverRuleAssociation
    S3: StorageLensGroup
    S3Files: FileSystem MountTarget
    S3ObjectLambda: AccessPoint
    S3Outposts: Bucket Endpoint
    S3Tables: Namespace Table TableBucket
    S3Vectors: Index VectorBucket
    SCN: DataIntegrationFlow Dataset Instance Namespace
    SDB: Domain
    SES: ConfigurationSetEventDestination ContactList CustomVerificationEmailTemplate DedicatedIpPool EmailIdentity
        EmailIdentityCertificate MailManagerAddonInstance MailManagerAddonSubscription MailManagerAddressList
        MailManagerArchive MailManagerRelay MultiRegionEndpoint ReceiptRuleSet Template
    SMSVOICE: ConfigurationSet NotifyConfiguration OptOutList PhoneNumber ProtectConfiguration RcsAgent Registration
        RegistrationAttachment SenderId VerifiedDestinationNumber
    SSM: Association Document MaintenanceWindow MaintenanceWindowTarget MaintenanceWindowTask OpsItem PatchBaseline
        ResourceDataSync
    SSMContacts: Contact ContactChannel Plan Rotation
    SSMGuiConnect: Preferences
    SSMIncidents: ReplicationSet
    SSMQuickSetup: LifecycleAutomation
    SSO: Instance
    SageMaker: AIWorkloadConfig Action Algorithm App AppImageConfig Artifact CodeRepository Context
        DataQualityJobDefinition Device DeviceFleet Experiment ExperimentTrialComponent Extension FeatureGroup Hub
        HumanTaskUi HyperParameterTuningJob Image ImageVersion InferenceExperiment InferenceRouter MlflowApp
        MlflowTrackingServer ModelBiasJobDefinition ModelCard ModelExplainabilityJobDefinition ModelPackage
        ModelQualityJobDefinition MonitoringSchedule NotebookInstance NotebookInstanceLifecycleConfig Pipeline
        ProcessingJob Project StudioLifecycleConfig TrialComponent
    Scheduler: ScheduleGroup
    SecretsManager: Secret SecretTargetAttachment
    SecurityAgent: AgentSpace Application Artifact Integration PrivateConnection SecurityRequirementPack
        TargetDomain
    SecurityHub: ActionTarget AggregatorV2 AutomationRuleV2 Connector ConnectorV2 FindingAggregator Hub HubV2
        OrganizationConfiguration ProductSubscription SecurityControl Standard
    SecurityLake: DataLake SubscriberNotification
    ServerlessRepo: Application
    ServiceCatalog: AcceptedPortfolioShare CloudFormationProduct LaunchNotificationConstraint Portfolio
        ResourceUpdateConstraint ServiceAction TagOption TagOptionAssociation
    ServiceCatalogAppRegistry: Application AttributeGroup AttributeGroupAssociation ResourceAssociation
    ServiceDiscovery: HttpNamespace Instance PrivateDnsNamespace PublicDnsNamespace
    Shield: ProactiveEngagement Protection
    Signer: SigningProfile
    SimSpaceWeaver: Simulation
    StepFunctions: Activity StateMachine StateMachineAlias StateMachineVersion
    StorageGateway: Tape TapePool Volume
    SupportApp: SlackWorkspaceConfiguration
    Synthetics: Canary Group
    Textract: Adapter
    Timestream: Database InfluxDBBackup ScheduledQuery Table
    Transcribe: CallAnalyticsCategory MedicalVocabulary Vocabulary VocabularyFilter
    Transfer: Certificate HostKey Profile Workflow
    Translate: ParallelData Terminology
    VerifiedPermissions: PolicyStore
    VoiceID: Domain
    VpcLattice: AccessLogSubscription DomainVerification Listener ResourceConfiguration ResourceGateway Rule
        ServiceNetworkResourceAssociation ServiceNetworkServiceAssociation ServiceNetworkVpcAssociation TargetGroup
    WAF: ByteMatchSet IPSet Rule SizeConstraintSet SqlInjectionMatchSet WebACL XssMatchSet
    WAFRegional: ByteMatchSet GeoMatchSet IPSet RateBasedRule RegexPatternSet Rule SizeConstraintSet
        SqlInjectionMatchSet WebACL XssMatchSet
    WAFv2: IPSet LoggingConfiguration RegexPatternSet
    WellArchitected: AgentContext AgentGoal AgentOrganizationalProfile Lens Profile ReviewTemplate
    Wickr: Network
    Wisdom: AIAgent AIAgentVersion AIGuardrailVersion AIPrompt AIPromptVersion Assistant AssistantAssociation
        Content ContentAssociation KnowledgeBase MessageTemplateVersion QuickResponse
    WorkSpaces: ConnectionAlias WorkspaceIpGroup WorkspacesPool
    WorkSpacesThinClient: Environment
    WorkSpacesWeb: DataProtectionSettings IpAccessSettings NetworkSettings SessionLogger TrustStore
        UserAccessLoggingSettings UserSettings
    WorkspacesInstances: Volume VolumeAssociation WorkspaceInstance
    XRay: Group SamplingRule TransactionSearchConfig
"""


def _read(table: str) -> dict[str, list[str]]:
    """Return the words that follow each heading. A heading ends in a colon."""
    rows: dict[str, list[str]] = {}
    row: list[str] = []
    for word in table.split():
        if word.endswith(":"):
            row = rows.setdefault(word.removesuffix(":"), [])
        else:
            row.append(word)
    return rows


INERT_PROPERTIES = {f"AWS::{kind}": properties for kind, properties in _read(_PROPERTIES_BY_TYPE).items()}
INERT_TYPES = frozenset(
    f"AWS::{service}::{name}" for service, names in _read(_TYPES_BY_SERVICE).items() for name in names
)
