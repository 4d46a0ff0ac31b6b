"""The resource types that can decide access by other means than an IAM policy.

The table is model-labelled, from the names and descriptions in the schemas of CloudFormation's registry.
"""

from __future__ import annotations

from .grant_rules import OWN_ACCOUNT, GrantRule, decides, grants, restricts

_CHECKS_CALLERS = "says how callers are checked"
_DEFAULT_PERMISSIONS = "sets the default permissions on data"
_LIMITS_ROLES = "limits the roles that it makes"
_MASKS_DATA = "masks sensitive data"
_NAMES_PRINCIPALS = "names principals that may use it"
_OBJECT_ACL = "puts an ACL on the objects that it writes"
_OPEN_TO_ANYONE = "lets in callers without credentials"
_SIGN_IN = "lets the users of an identity provider sign in"

# Each service spells them in its own way.
_PRIVATE_ACLS = (
    *("private", "BucketOwnerRead", "BucketOwnerFullControl"),
    *("bucket-owner-read", "bucket-owner-full-control", "BUCKET_OWNER_READ", "BUCKET_OWNER_FULL_CONTROL"),
)
# A setting that is left out of the block is off.
_ALL_BLOCKED = {
    "BlockPublicAcls": "true",
    "BlockPublicPolicy": "true",
    "IgnorePublicAcls": "true",
    "RestrictPublicBuckets": "true",
}
_MEDIALIVE_OUTPUTS = "EncoderSettings.OutputGroups.OutputGroupSettings"

_ADMINISTRATOR_ACCOUNT = grants("makes another account the administrator of a service")
_ASSET_PERMISSIONS = grants(_NAMES_PRINCIPALS, "Permissions")
_ASSIGNMENT = grants("gives a user, group or role access to an application or its data")
_AUTHORIZER = grants("says whose tokens are accepted")
_CHAT_CHANNEL = grants("lets the members of a chat channel use a role")
_COLLABORATION = grants("shares data with the accounts in a collaboration")
_CREDENTIAL = grants("is a credential")
_DEPLOYS = decides("deploys resources that the template does not show")
_FOLDERS = grants("takes on the permissions of folders", "FolderArns")
_GOVERNANCE = decides("sets the controls of an organization's accounts")
_HOOK = decides("says which deployments are stopped")
_IDENTITY_PROVIDER = grants(_SIGN_IN)
_LATTICE_AUTHENTICATION = grants(_OPEN_TO_ANYONE, "AuthType", harmless=("AWS_IAM",), default="NONE")
_MEMBER_ACCOUNT = grants("links another account to this one")
_MEMBERSHIP = grants("gives its members the access of a group")
_OTHER_POLICY_LANGUAGE = decides("permits or forbids requests in a language other than IAM's")
_PERMISSION = grants("gives permissions to a principal")
_PUBLIC_ACCESS_BLOCK = decides(
    "says whether public access is blocked", "PublicAccessBlockConfiguration", harmless=(_ALL_BLOCKED,)
)
_REVOCATIONS = decides("says which certificates are revoked")
_SESSION_TAGS = decides("sets the session tags that policies decide by")
_SHARE = grants("shares resources with other accounts")
_SHARED_WITH_ORGANIZATION = grants("is shared with the organization", "SharingEnabled", harmless=("false",))
_TRUSTED_KEYS = grants("says whose signatures or certificates are trusted")
_USER = grants("lets a user sign in")

GRANTING_TYPES: dict[str, tuple[GrantRule, ...]] = {
    "AWS::ACMPCA::CertificateAuthority": (
        grants(
            "can make its revocation list public",
            "RevocationConfiguration.CrlConfiguration.S3ObjectAcl",
            harmless=("BUCKET_OWNER_FULL_CONTROL",),
        ),
    ),
    "AWS::ACMPCA::Permission": (grants("lets a service issue certificates"),),
    "AWS::AIOps::InvestigationGroup": (grants("reads from other accounts", "CrossAccountConfigurations"),),
    "AWS::APIPortal::Portal": (decides("says who may open the portal", "Authorization"),),
    "AWS::AccountAccess::Application": (_IDENTITY_PROVIDER,),
    "AWS::AccountAccess::Entitlement": (grants("lets a user or group assume a role"),),
    "AWS::AgentRegistry::Registry": (
        restricts(_CHECKS_CALLERS, "AuthorizerType", "DiscoveryConfiguration.AuthorizerConfiguration"),
    ),
    "AWS::AmazonMQ::Broker": (
        decides("says who may use the broker", "Users", "LdapServerMetadata", "AuthenticationStrategy"),
    ),
    "AWS::Amplify::App": (restricts(_CHECKS_CALLERS, "BasicAuthConfig", "AutoBranchCreationConfig.BasicAuthConfig"),),
    "AWS::Amplify::Branch": (restricts(_CHECKS_CALLERS, "BasicAuthConfig"),),
    "AWS::Amplify::Webhook": (grants("lets whoever has its URL start a build"),),
    "AWS::ApiGateway::ApiKey": (_CREDENTIAL,),
    "AWS::ApiGateway::Authorizer": (_AUTHORIZER,),
    "AWS::ApiGateway::DomainName": (restricts(_CHECKS_CALLERS, "MutualTlsAuthentication"),),
    "AWS::ApiGateway::DomainNameAccessAssociation": (grants("lets a VPC endpoint call a private domain"),),
    "AWS::ApiGateway::UsagePlanKey": (grants("lets an API key call an API"),),
    "AWS::ApiGatewayV2::ApiGatewayManagedOverrides": (decides("says who may call the API", "Route"),),
    "AWS::ApiGatewayV2::Authorizer": (_AUTHORIZER,),
    "AWS::ApiGatewayV2::DomainName": (restricts(_CHECKS_CALLERS, "MutualTlsAuthentication"),),
    "AWS::AppIntegrations::Application": (grants("gives an application access to events and requests", "Permissions"),),
    "AWS::AppStream::ApplicationEntitlementAssociation": (_ASSIGNMENT,),
    "AWS::AppStream::Entitlement": (_ASSIGNMENT,),
    "AWS::AppStream::StackUserAssociation": (_ASSIGNMENT,),
    "AWS::AppStream::User": (_USER,),
    "AWS::AppSync::Api": (
        restricts(
            _CHECKS_CALLERS,
            "EventConfig.AuthProviders",
            "EventConfig.ConnectionAuthModes",
            "EventConfig.DefaultPublishAuthModes",
            "EventConfig.DefaultSubscribeAuthModes",
        ),
    ),
    "AWS::AppSync::ApiKey": (_CREDENTIAL,),
    "AWS::AppSync::ChannelNamespace": (
        decides("says who may publish and subscribe", "PublishAuthModes", "SubscribeAuthModes"),
    ),
    "AWS::AppSync::GraphQLApi": (
        decides(
            "says who may call the API",
            "AuthenticationType",
            "AdditionalAuthenticationProviders",
            "LambdaAuthorizerConfig",
            "OpenIDConnectConfig",
            "UserPoolConfig",
            harmless=("AWS_IAM",),
        ),
    ),
    "AWS::Assurance::Environment": (grants(_SIGN_IN, "IdentityStore"),),
    "AWS::AuditManager::Assessment": (grants("names who may work on the assessment", "Roles", "Delegations"),),
    "AWS::Bedrock::EnforcedGuardrailConfiguration": (decides("limits the use of models in the whole account"),),
    "AWS::BedrockAgentCore::Gateway": (
        grants(_OPEN_TO_ANYONE, "AuthorizerType", harmless=("AWS_IAM", "CUSTOM_JWT")),
        grants(_SIGN_IN, "AuthorizerConfiguration"),
        restricts(_CHECKS_CALLERS, "PolicyEngineConfiguration"),
    ),
    "AWS::BedrockAgentCore::GatewayRule": (decides("treats some callers differently", "Conditions.MatchPrincipals"),),
    "AWS::BedrockAgentCore::Harness": (grants(_SIGN_IN, "AuthorizerConfiguration"),),
    "AWS::BedrockAgentCore::PaymentManager": (grants(_SIGN_IN, "AuthorizerConfiguration"),),
    "AWS::BedrockAgentCore::Policy": (_OTHER_POLICY_LANGUAGE,),
    "AWS::BedrockAgentCore::PolicyEngine": (
        decides("supplies what policies decide by", "PolicyInformationProviderConfiguration"),
    ),
    "AWS::BedrockAgentCore::Runtime": (grants(_SIGN_IN, "AuthorizerConfiguration"),),
    "AWS::Budgets::BudgetsAction": (
        decides(
            "attaches a policy when a budget is exceeded",
            "Definition.IamActionDefinition",
            "Definition.ScpActionDefinition",
        ),
    ),
    "AWS::CertificateManager::AcmeExternalAccountBinding": (_CREDENTIAL,),
    "AWS::Chatbot::MicrosoftTeamsChannelConfiguration": (_CHAT_CHANNEL,),
    "AWS::Chatbot::SlackChannelConfiguration": (_CHAT_CHANNEL,),
    "AWS::Chime::AppInstanceUser": (_USER,),
    "AWS::Chime::Channel": (
        grants("names its members and moderators", "MemberArns", "ModeratorArns"),
        restricts("says who can find and join it", "Privacy"),
    ),
    "AWS::CleanRooms::AnalysisTemplate": (_COLLABORATION,),
    "AWS::CleanRooms::Collaboration": (_COLLABORATION,),
    "AWS::CleanRooms::ConfiguredTable": (_COLLABORATION,),
    "AWS::CleanRooms::ConfiguredTableAssociation": (_COLLABORATION,),
    "AWS::CleanRooms::IdMappingTable": (_COLLABORATION,),
    "AWS::CleanRooms::IdNamespaceAssociation": (_COLLABORATION,),
    "AWS::CleanRooms::IntermediateTable": (_COLLABORATION,),
    "AWS::CleanRooms::Membership": (_COLLABORATION,),
    "AWS::CleanRooms::PrivacyBudgetTemplate": (decides("limits what other accounts can learn from shared data"),),
    "AWS::CleanRoomsML::ConfiguredModelAlgorithmAssociation": (_COLLABORATION,),
    "AWS::Cloud9::EnvironmentEC2": (grants("gives a principal an environment", "OwnerArn"),),
    "AWS::CloudFormation::ChangeSet": (_DEPLOYS,),
    "AWS::CloudFormation::GuardHook": (_HOOK,),
    "AWS::CloudFormation::HookTypeConfig": (_HOOK,),
    "AWS::CloudFormation::LambdaHook": (_HOOK,),
    "AWS::CloudFormation::PublicTypeVersion": (grants("publishes an extension"),),
    "AWS::CloudFront::Distribution": (
        restricts(
            "demands signed requests or client certificates",
            "DistributionConfig.CacheBehaviors.TrustedKeyGroups",
            "DistributionConfig.CacheBehaviors.TrustedSigners",
            "DistributionConfig.DefaultCacheBehavior.TrustedKeyGroups",
            "DistributionConfig.DefaultCacheBehavior.TrustedSigners",
            "DistributionConfig.ViewerMtlsConfig",
        ),
    ),
    "AWS::CloudFront::KeyGroup": (_TRUSTED_KEYS,),
    "AWS::CloudFront::PublicKey": (_TRUSTED_KEYS,),
    "AWS::CloudFront::StreamingDistribution": (
        restricts("demands signed requests", "StreamingDistributionConfig.TrustedSigners"),
    ),
    "AWS::CloudFront::TrustStore": (_TRUSTED_KEYS,),
    "AWS::CloudWatch::AccessGrant": (_PERMISSION,),
    "AWS::CloudWatch::Domain": (grants(_SIGN_IN, "IdentityProviders", "IdentityProviderConfiguration"),),
    "AWS::CloudWatch::DomainAccessGrantForOrganization": (_PERMISSION,),
    "AWS::CloudWatch::DomainForOrganization": (grants(_SIGN_IN, "IdentityProviders", "IdentityProviderConfiguration"),),
    "AWS::CodeBuild::Project": (
        grants("makes its builds public", "Visibility", harmless=("PRIVATE",)),
        restricts("says whose pull requests are built", "Triggers.PullRequestBuildPolicy"),
    ),
    "AWS::CodeGuruProfiler::ProfilingGroup": (grants(_NAMES_PRINCIPALS, "AgentPermissions"),),
    "AWS::CodePipeline::Webhook": (grants("lets callers without AWS credentials start a pipeline"),),
    "AWS::Cognito::CIMDPolicy": (grants("says which clients may register"),),
    "AWS::Cognito::IdentityPool": (grants("gives AWS credentials to its users or to guests"),),
    "AWS::Cognito::IdentityPoolPrincipalTag": (_SESSION_TAGS,),
    "AWS::Cognito::IdentityPoolRoleAttachment": (grants("gives roles to the users of an identity pool"),),
    "AWS::Cognito::UserPool": (
        restricts("says who may sign up", "AdminCreateUserConfig.AllowAdminCreateUserOnly"),
        grants("lets clients register themselves", "DcrConfiguration"),
    ),
    "AWS::Cognito::UserPoolClient": (
        restricts(
            "says how users sign in, and for which scopes",
            "AllowedOAuthFlows",
            "AllowedOAuthScopes",
            "ExplicitAuthFlows",
            "SupportedIdentityProviders",
        ),
    ),
    "AWS::Cognito::UserPoolGroup": (
        grants("gives a role to its members", "RoleArn", targets=("UserPoolId", "Precedence")),
    ),
    "AWS::Cognito::UserPoolIdentityProvider": (_IDENTITY_PROVIDER,),
    "AWS::Cognito::UserPoolUser": (_USER,),
    "AWS::Cognito::UserPoolUserToGroupAttachment": (_MEMBERSHIP,),
    "AWS::Config::AggregationAuthorization": (grants("lets another account collect this account's configuration"),),
    "AWS::Config::ConformancePack": (_DEPLOYS,),
    "AWS::Config::OrganizationConformancePack": (_DEPLOYS,),
    "AWS::Connect::DataLakeAssociation": (_SHARE,),
    "AWS::Connect::SecurityKey": (_TRUSTED_KEYS,),
    "AWS::Connect::SecurityProfile": (decides("says what its users may do"),),
    "AWS::Connect::User": (_USER,),
    "AWS::ControlTower::EnabledBaseline": (_GOVERNANCE,),
    "AWS::ControlTower::EnabledControl": (_GOVERNANCE,),
    "AWS::ControlTower::LandingZone": (_GOVERNANCE,),
    "AWS::DLM::LifecyclePolicy": (
        grants(
            "shares snapshots with other accounts",
            "PolicyDetails.Schedules.ShareRules",
            targets=("PolicyDetails.TargetTags",),
        ),
    ),
    "AWS::DataZone::EnvironmentBlueprintConfiguration": (
        restricts(_LIMITS_ROLES, "EnvironmentRolePermissionBoundary"),
    ),
    "AWS::DataZone::GroupProfile": (_USER,),
    "AWS::DataZone::Owner": (_ASSIGNMENT,),
    "AWS::DataZone::PolicyGrant": (_PERMISSION,),
    "AWS::DataZone::Project": (grants("names its members", "MembershipAssignments"),),
    "AWS::DataZone::ProjectMembership": (_MEMBERSHIP,),
    "AWS::DataZone::SubscriptionTarget": (grants(_NAMES_PRINCIPALS, "AuthorizedPrincipals"),),
    "AWS::DataZone::UserProfile": (_USER,),
    "AWS::Detective::Graph": (grants("takes in the data of new accounts", "AutoEnableMembers", harmless=("false",)),),
    "AWS::Detective::MemberInvitation": (_MEMBER_ACCOUNT,),
    "AWS::Detective::OrganizationAdmin": (_ADMINISTRATOR_ACCOUNT,),
    "AWS::EC2::ClientVpnAuthorizationRule": (grants("lets VPN users into a network"),),
    "AWS::EC2::ClientVpnEndpoint": (
        decides("says who may connect", "AuthenticationOptions", "AuthorizationPolicy", "DevicePostureOptions"),
    ),
    "AWS::EC2::EnclaveCertificateIamRoleAssociation": (grants("lets a role use a certificate's private key"),),
    "AWS::EC2::NetworkInterfacePermission": (grants("lets another account attach a network interface"),),
    "AWS::EC2::SnapshotBlockPublicAccess": (decides("says whether snapshots can be public"),),
    "AWS::EC2::VPCBlockPublicAccessExclusion": (grants("lifts the block on public access for a VPC or subnet"),),
    "AWS::EC2::VPCBlockPublicAccessOptions": (decides("says whether VPCs can be public"),),
    "AWS::EC2::VPCEndpointServicePermissions": (grants("lets other accounts connect to an endpoint service"),),
    "AWS::EC2::VerifiedAccessEndpoint": (
        decides("says who may reach an application", "PolicyDocument", "PolicyEnabled", "VerifiedAccessGroupId"),
    ),
    "AWS::EC2::VerifiedAccessGroup": (_OTHER_POLICY_LANGUAGE,),
    "AWS::EC2::VerifiedAccessInstance": (
        decides("says whose identities are trusted", "VerifiedAccessTrustProviderIds", "VerifiedAccessTrustProviders"),
    ),
    "AWS::EC2::VerifiedAccessTrustProvider": (_IDENTITY_PROVIDER,),
    "AWS::ECR::PublicRepository": (grants("lets anyone pull its images"),),
    "AWS::ECR::ReplicationConfiguration": (
        grants(
            "copies images to another account",
            "ReplicationConfiguration.Rules.Destinations.RegistryId",
            harmless=(OWN_ACCOUNT,),
            targets=("ReplicationConfiguration",),
        ),
    ),
    "AWS::EFS::AccessPoint": (restricts("says as whom clients act, and where", "PosixUser", "RootDirectory"),),
    "AWS::EKS::AccessEntry": (grants("gives a principal access to a cluster"),),
    "AWS::EKS::Addon": (
        grants("gives a role to pods", "PodIdentityAssociations", "ServiceAccountRoleArn", targets=("ClusterName",)),
    ),
    "AWS::EKS::Capability": (grants("gives a role, and its own users, access to a cluster"),),
    "AWS::EKS::Cluster": (restricts("says where its access rules come from", "AccessConfig"),),
    "AWS::EKS::IdentityProviderConfig": (_IDENTITY_PROVIDER,),
    "AWS::EKS::PodIdentityAssociation": (grants("gives a role to pods"),),
    "AWS::EMR::StudioSessionMapping": (_ASSIGNMENT,),
    "AWS::ElastiCache::User": (_USER,),
    "AWS::ElastiCache::UserGroup": (_MEMBERSHIP,),
    "AWS::ElasticLoadBalancingV2::Listener": (
        restricts(
            _CHECKS_CALLERS,
            "DefaultActions.AuthenticateCognitoConfig",
            "DefaultActions.AuthenticateOidcConfig",
            "DefaultActions.JwtValidationConfig",
            "MutualAuthentication",
        ),
    ),
    "AWS::ElasticLoadBalancingV2::ListenerRule": (
        restricts(
            _CHECKS_CALLERS,
            "Actions.AuthenticateCognitoConfig",
            "Actions.AuthenticateOidcConfig",
            "Actions.JwtValidationConfig",
        ),
    ),
    "AWS::ElasticLoadBalancingV2::TrustStore": (_TRUSTED_KEYS,),
    "AWS::ElasticLoadBalancingV2::TrustStoreRevocation": (_REVOCATIONS,),
    "AWS::Elasticsearch::Domain": (restricts(_CHECKS_CALLERS, "AdvancedSecurityOptions", "CognitoOptions"),),
    "AWS::EntityResolution::PolicyStatement": (decides("allows or denies actions to a principal"),),
    "AWS::FinSpace::Environment": (grants(_SIGN_IN, "FederationParameters"),),
    "AWS::GlobalAccelerator::CrossAccountAttachment": (_SHARE,),
    "AWS::Glue::Catalog": (
        decides(
            _DEFAULT_PERMISSIONS,
            "CreateDatabaseDefaultPermissions",
            "CreateTableDefaultPermissions",
            "OverwriteChildResourcePermissionsWithDefault",
            "AllowFullTableExternalDataAccess",
            harmless=([],),
        ),
    ),
    "AWS::Glue::Database": (
        decides(_DEFAULT_PERMISSIONS, "DatabaseInput.CreateTableDefaultPermissions", harmless=([],)),
    ),
    "AWS::Glue::DevEndpoint": (grants("lets the holders of these keys log in", "PublicKey", "PublicKeys"),),
    "AWS::Grafana::Workspace": (
        grants(_SIGN_IN, "SamlConfiguration"),
        grants(
            "can read from other accounts", "AccountAccessType", "OrganizationalUnits", harmless=("CURRENT_ACCOUNT",)
        ),
    ),
    "AWS::GuardDuty::Master": (_ADMINISTRATOR_ACCOUNT,),
    "AWS::GuardDuty::Member": (_MEMBER_ACCOUNT,),
    "AWS::HealthLake::FHIRDatastore": (grants(_SIGN_IN, "IdentityProviderConfiguration"),),
    "AWS::IAM::AccessKey": (grants("lets whoever holds it act as the user"),),
    "AWS::IAM::InstanceProfile": (grants("gives a role to the instances that use it", "Roles"),),
    "AWS::IAM::OIDCProvider": (_IDENTITY_PROVIDER,),
    "AWS::IAM::SAMLProvider": (_IDENTITY_PROVIDER,),
    "AWS::IAM::ServiceLinkedRole": (grants("gives a service a role with policies that AWS chooses"),),
    "AWS::IAM::User": (grants("lets the user sign in with a password", "LoginProfile"),),
    "AWS::IAM::VirtualMFADevice": (_CREDENTIAL,),
    "AWS::IAM::WorkloadIdentityProvider": (_IDENTITY_PROVIDER,),
    "AWS::IAM::WorkloadIdentityTemplate": (grants("says which workloads get an identity"),),
    "AWS::IVS::Channel": (restricts("demands a token for playback", "Authorized"),),
    "AWS::IVS::PlaybackKeyPair": (_TRUSTED_KEYS,),
    "AWS::IVS::PublicKey": (_TRUSTED_KEYS,),
    "AWS::IVS::StreamKey": (_CREDENTIAL,),
    "AWS::IdentityStore::GroupMembership": (_MEMBERSHIP,),
    "AWS::IdentityStore::User": (_USER,),
    "AWS::ImageBuilder::DistributionConfiguration": (
        grants(
            "shares images with other accounts",
            "Distributions.AmiDistributionConfiguration.LaunchPermissionConfiguration",
            "Distributions.AmiDistributionConfiguration.TargetAccountIds",
        ),
    ),
    "AWS::IoT::Authorizer": (_AUTHORIZER,),
    "AWS::IoT::CACertificate": (_TRUSTED_KEYS,),
    "AWS::IoT::Certificate": (_CREDENTIAL,),
    "AWS::IoT::CertificateProvider": (grants("signs the certificates of devices"),),
    "AWS::IoT::DomainConfiguration": (restricts(_CHECKS_CALLERS, "AuthenticationType", "AuthorizerConfig"),),
    "AWS::IoT::PolicyPrincipalAttachment": (decides("attaches an IoT policy to a principal"),),
    "AWS::IoT::ProvisioningTemplate": (grants("gives certificates and policies to new devices"),),
    "AWS::IoT::RoleAlias": (grants("gives a role to devices"),),
    "AWS::IoT::ThingPrincipalAttachment": (grants("lets a principal act as a device"),),
    "AWS::IoT::TopicRule": (
        grants(
            _OBJECT_ACL,
            "TopicRulePayload.Actions.S3.CannedAcl",
            "TopicRulePayload.ErrorAction.S3.CannedAcl",
            harmless=_PRIVATE_ACLS,
        ),
    ),
    "AWS::IoTSecureTunneling::Tunnel": (grants("opens a connection to a device"),),
    "AWS::IoTSiteWise::AccessPolicy": (_ASSIGNMENT,),
    "AWS::Kendra::Index": (restricts("filters results by user", "UserContextPolicy", "UserTokenConfigurations"),),
    "AWS::LakeFormation::DataCellsFilter": (decides("says which rows and columns its grantees see"),),
    "AWS::LakeFormation::DataLakeSettings": (
        decides("names the administrators of the data lake, and its default permissions"),
    ),
    "AWS::LakeFormation::Permissions": (_PERMISSION,),
    "AWS::LakeFormation::PrincipalPermissions": (_PERMISSION,),
    "AWS::LakeFormation::Resource": (decides("puts a location under the permissions of Lake Formation"),),
    "AWS::LakeFormation::TagAssociation": (decides("brings data under the permissions of a tag"),),
    "AWS::Lambda::WebFunctionEndpoint": (
        grants(_OPEN_TO_ANYONE, "AuthType", harmless=("IamAuth",), targets=("FunctionName",)),
    ),
    "AWS::LaunchWizard::Deployment": (_DEPLOYS,),
    "AWS::LicenseManager::Grant": (_SHARE,),
    "AWS::Lightsail::Bucket": (
        grants(
            "says who may read the bucket",
            "AccessRules.GetObject",
            "AccessRules.AllowPublicOverrides",
            "ReadOnlyAccessAccounts",
            "ResourcesReceivingAccess",
            harmless=("private", "false"),
        ),
    ),
    "AWS::Location::APIKey": (_CREDENTIAL,),
    "AWS::Logs::AccountPolicy": (decides("masks or forwards the logs of the whole account"),),
    "AWS::Logs::Integration": (
        grants(_NAMES_PRINCIPALS, "ResourceConfig.OpenSearchResourceConfig.DashboardViewerPrincipals"),
    ),
    "AWS::Logs::LogGroup": (
        restricts(_MASKS_DATA, "DataProtectionPolicy"),
        grants("accepts bearer tokens", "BearerTokenAuthenticationEnabled", harmless=("false",)),
    ),
    "AWS::MPA::ApprovalTeam": (decides("says who approves protected operations"),),
    "AWS::MPA::IdentitySource": (_IDENTITY_PROVIDER,),
    "AWS::MSK::BatchScramSecret": (_CREDENTIAL,),
    "AWS::MSK::Cluster": (
        grants(_OPEN_TO_ANYONE, "ClientAuthentication.Unauthenticated.Enabled", harmless=("false",)),
        restricts(_CHECKS_CALLERS, "ClientAuthentication"),
    ),
    "AWS::Macie::Member": (_MEMBER_ACCOUNT,),
    "AWS::ManagedBlockchain::Accessor": (_CREDENTIAL,),
    "AWS::ManagedBlockchain::Member": (grants("joins a network that other accounts share"),),
    "AWS::MediaConnect::FlowEntitlement": (_SHARE,),
    "AWS::MediaLive::Channel": (
        grants(
            _OBJECT_ACL,
            f"{_MEDIALIVE_OUTPUTS}.ArchiveGroupSettings.ArchiveCdnSettings.ArchiveS3Settings.CannedAcl",
            f"{_MEDIALIVE_OUTPUTS}.FrameCaptureGroupSettings.FrameCaptureCdnSettings.FrameCaptureS3Settings.CannedAcl",
            f"{_MEDIALIVE_OUTPUTS}.HlsGroupSettings.HlsCdnSettings.HlsS3Settings.CannedAcl",
            harmless=_PRIVATE_ACLS,
        ),
    ),
    "AWS::MediaPackage::OriginEndpoint": (restricts(_CHECKS_CALLERS, "Authorization"),),
    "AWS::MediaPackage::PackagingGroup": (restricts(_CHECKS_CALLERS, "Authorization"),),
    "AWS::MemoryDB::ACL": (_MEMBERSHIP,),
    "AWS::MemoryDB::Cluster": (decides("says who may use the cluster", "ACLName"),),
    "AWS::MemoryDB::User": (_USER,),
    "AWS::ODB::CloudVmCluster": (grants("lets the holders of these keys log in", "SshPublicKeys"),),
    "AWS::ODB::OdbNetwork": (
        restricts("limits what its network can reach", "KmsPolicyDocument", "S3PolicyDocument", "StsPolicyDocument"),
    ),
    "AWS::Oam::Link": (grants("shares telemetry with a monitoring account"),),
    "AWS::ObservabilityAdmin::OrganizationCentralizationRule": (grants("copies telemetry to another account"),),
    "AWS::OpenSearchServerless::AccessPolicy": (grants("gives principals access to collections"),),
    "AWS::OpenSearchServerless::SecurityConfig": (_IDENTITY_PROVIDER,),
    "AWS::OpenSearchServerless::SecurityPolicy": (decides("can make collections public"),),
    "AWS::OpenSearchService::Application": (grants(_SIGN_IN, "IamIdentityCenterOptions", "AppConfigs"),),
    "AWS::OpenSearchService::Domain": (
        restricts(_CHECKS_CALLERS, "AdvancedSecurityOptions", "CognitoOptions"),
        grants(
            _SIGN_IN,
            "AdvancedSecurityOptions.JWTOptions",
            "AdvancedSecurityOptions.SAMLOptions",
            "IdentityCenterOptions",
        ),
    ),
    "AWS::OpsWorks::Stack": (
        grants("copies the permissions of another stack", "ClonePermissions", harmless=("false",)),
    ),
    "AWS::OpsWorks::UserProfile": (_USER,),
    "AWS::Organizations::Account": (
        decides("puts an account under an organization's policies, with a role for its administrators"),
    ),
    "AWS::Organizations::Organization": (_GOVERNANCE,),
    "AWS::Organizations::OrganizationalUnit": (decides("says which policies its accounts inherit", "ParentId"),),
    "AWS::Organizations::Policy": (decides("limits what the accounts of an organization can do"),),
    "AWS::PCAConnectorAD::TemplateGroupAccessControlEntry": (decides("allows or denies certificates to a group"),),
    "AWS::PCAConnectorSCEP::Challenge": (_CREDENTIAL,),
    "AWS::Proton::EnvironmentAccountConnection": (grants("lets another account deploy into this one"),),
    "AWS::QBusiness::Application": (
        grants(_SIGN_IN, "IdentityType", "IamIdentityProviderArn", "IdentityCenterInstanceArn"),
    ),
    "AWS::QBusiness::DataAccessor": (_PERMISSION,),
    "AWS::QBusiness::Permission": (_PERMISSION,),
    "AWS::QBusiness::WebExperience": (grants(_SIGN_IN, "IdentityProviderConfiguration"),),
    "AWS::QLDB::Ledger": (decides("says whether IAM checks each table", "PermissionsMode", harmless=("STANDARD",)),),
    "AWS::QuickSight::Account": (grants("names the groups that administer and use QuickSight"),),
    "AWS::QuickSight::ActionConnector": (_ASSET_PERMISSIONS,),
    "AWS::QuickSight::Analysis": (
        _ASSET_PERMISSIONS,
        _FOLDERS,
    ),
    "AWS::QuickSight::ApprovalPolicy": (decides("says who approves the sharing of assets"),),
    "AWS::QuickSight::Assignment": (decides("applies an IAM policy to QuickSight users"),),
    "AWS::QuickSight::CustomPermissions": (decides("says what QuickSight users may do"),),
    "AWS::QuickSight::Dashboard": (
        grants(_NAMES_PRINCIPALS, "Permissions", "LinkSharingConfiguration"),
        _FOLDERS,
    ),
    "AWS::QuickSight::DataSet": (
        _ASSET_PERMISSIONS,
        _FOLDERS,
        restricts(
            "hides rows and columns from some users",
            "ColumnLevelPermissionRules",
            "RowLevelPermissionDataSet",
            "RowLevelPermissionTagConfiguration",
            "SemanticModelConfiguration",
        ),
    ),
    "AWS::QuickSight::DataSource": (
        _ASSET_PERMISSIONS,
        _FOLDERS,
    ),
    "AWS::QuickSight::Flow": (_ASSET_PERMISSIONS,),
    "AWS::QuickSight::Folder": (grants(_NAMES_PRINCIPALS, "Permissions", "ParentFolderArn", "SharingModel"),),
    "AWS::QuickSight::KnowledgeBase": (
        _ASSET_PERMISSIONS,
        restricts("filters results by user", "AccessControlConfiguration"),
    ),
    "AWS::QuickSight::Space": (_ASSET_PERMISSIONS,),
    "AWS::QuickSight::Template": (_ASSET_PERMISSIONS,),
    "AWS::QuickSight::Theme": (_ASSET_PERMISSIONS,),
    "AWS::QuickSight::Topic": (_FOLDERS,),
    "AWS::QuickSight::TopicV2": (_ASSET_PERMISSIONS,),
    "AWS::RAM::Permission": (grants("says what the principals of a resource share may do"),),
    "AWS::RAM::PermissionAssociation": (decides("says what the principals of a resource share may do"),),
    "AWS::RAM::PrincipalAssociation": (_SHARE,),
    "AWS::RAM::ResourceAssociation": (_SHARE,),
    "AWS::RAM::ResourceShare": (_SHARE,),
    "AWS::RAM::SourceAssociation": (decides("says for which accounts a service may use a resource share"),),
    "AWS::RTBFabric::ResponderGateway": (restricts(_CHECKS_CALLERS, "TrustStoreConfiguration"),),
    "AWS::Redshift::EndpointAuthorization": (grants("lets another account connect to a cluster"),),
    "AWS::Redshift::RedshiftIdcApplication": (_IDENTITY_PROVIDER,),
    "AWS::Redshift::SnapshotCopyGrant": (grants("lets Redshift use a key"),),
    "AWS::ResilienceHubV2::Policy": (_SHARED_WITH_ORGANIZATION,),
    "AWS::ResilienceHubV2::System": (_SHARED_WITH_ORGANIZATION,),
    "AWS::ResilienceHubV2::TestTemplate": (_SHARED_WITH_ORGANIZATION,),
    "AWS::RolesAnywhere::CRL": (_REVOCATIONS,),
    "AWS::RolesAnywhere::Profile": (grants("gives roles to the holders of certificates"),),
    "AWS::RolesAnywhere::TrustAnchor": (_TRUSTED_KEYS,),
    "AWS::Route53GlobalResolver::AccessToken": (_CREDENTIAL,),
    "AWS::S3::AccessGrant": (_PERMISSION,),
    "AWS::S3::AccessGrantsInstance": (grants(_SIGN_IN, "IdentityCenterArn"),),
    "AWS::S3::AccessGrantsLocation": (grants("says what the access grants for a location reach"),),
    "AWS::S3::AccessPoint": (_PUBLIC_ACCESS_BLOCK,),
    "AWS::S3::Bucket": (
        grants("gives access through an ACL", "AccessControl", harmless=_PRIVATE_ACLS),
        _PUBLIC_ACCESS_BLOCK,
        restricts(
            "says whether ACLs count", "OwnershipControls.Rules.ObjectOwnership", harmless=("BucketOwnerEnforced",)
        ),
        grants(
            "copies objects to another account",
            "ReplicationConfiguration.Rules.Destination.Account",
            harmless=(OWN_ACCOUNT,),
            targets=("ReplicationConfiguration",),
        ),
    ),
    "AWS::S3::MultiRegionAccessPoint": (_PUBLIC_ACCESS_BLOCK,),
    "AWS::S3Express::AccessPoint": (
        _PUBLIC_ACCESS_BLOCK,
        restricts("limits what can be done through it", "Scope"),
    ),
    "AWS::S3Files::AccessPoint": (restricts("says as whom clients act, and where", "PosixUser", "RootDirectory"),),
    "AWS::SES::MailManagerIngressPoint": (restricts(_CHECKS_CALLERS, "IngressPointConfiguration"),),
    "AWS::SNS::Topic": (restricts(_MASKS_DATA, "DataProtectionPolicy"),),
    "AWS::SSM::DefaultHostManagementConfiguration": (grants("gives a role to every instance"),),
    "AWS::SSM::ServiceSetting": (decides("can allow public documents, or give a role to every instance"),),
    "AWS::SSMQuickSetup::ConfigurationManager": (_DEPLOYS,),
    "AWS::SSO::Application": (grants("lets the users of Identity Center sign in to an application"),),
    "AWS::SSO::ApplicationAssignment": (_ASSIGNMENT,),
    "AWS::SSO::Assignment": (grants("gives a user or group a permission set in an account"),),
    "AWS::SSO::InstanceAccessControlAttributeConfiguration": (_SESSION_TAGS,),
    "AWS::SSO::TrustedTokenIssuer": (_IDENTITY_PROVIDER,),
    "AWS::SageMaker::PartnerApp": (grants("names its administrators", "ApplicationConfig.AdminUsers"),),
    "AWS::SageMaker::Space": (
        grants("is shared with the users of its domain", "SpaceSharingSettings.SharingType", harmless=("Private",)),
    ),
    "AWS::SageMaker::UserProfile": (
        grants(
            "gives a user of Identity Center a profile",
            "SingleSignOnUserValue",
            targets=("DomainId", "UserSettings.ExecutionRole"),
        ),
    ),
    "AWS::SageMaker::Workforce": (_IDENTITY_PROVIDER,),
    "AWS::SageMaker::Workteam": (_MEMBERSHIP,),
    "AWS::SecretsManager::RotationSchedule": (restricts(_LIMITS_ROLES, "HostedRotationLambda.PermissionsBoundaryArn"),),
    "AWS::SecurityHub::DelegatedAdmin": (_ADMINISTRATOR_ACCOUNT,),
    "AWS::SecurityLake::Subscriber": (grants("lets another account read the security lake"),),
    "AWS::ServiceCatalog::LaunchRoleConstraint": (grants("lets the users of a portfolio deploy with a role"),),
    "AWS::ServiceCatalog::LaunchTemplateConstraint": (decides("limits what the users of a portfolio can deploy"),),
    "AWS::ServiceCatalog::PortfolioPrincipalAssociation": (_ASSIGNMENT,),
    "AWS::ServiceCatalog::PortfolioProductAssociation": (grants("lets the users of a portfolio deploy a product"),),
    "AWS::ServiceCatalog::PortfolioShare": (_SHARE,),
    "AWS::ServiceCatalog::ServiceActionAssociation": (grants("lets the users of a product run an action"),),
    "AWS::ServiceCatalog::StackSetConstraint": (grants("lets the users of a portfolio deploy into other accounts"),),
    "AWS::Shield::DRTAccess": (grants("gives AWS's response team a role and logs"),),
    "AWS::Signer::ProfilePermission": (_PERMISSION,),
    "AWS::StorageGateway::NFSFileShare": (grants("lets NFS clients use the files of a bucket"),),
    "AWS::StorageGateway::SMBFileShare": (decides("says who may use the files of a bucket"),),
    "AWS::SupportApp::SlackChannelConfiguration": (_CHAT_CHANNEL,),
    "AWS::SupportAuthZ::SupportPermit": (grants("gives AWS Support access to resources"),),
    "AWS::Transfer::Agreement": (grants("lets a partner send files"),),
    "AWS::Transfer::Server": (restricts(_CHECKS_CALLERS, "IdentityProviderType", "IdentityProviderDetails"),),
    "AWS::Transfer::User": (_USER,),
    "AWS::Transfer::WebApp": (grants(_SIGN_IN, "IdentityProviderDetails"),),
    "AWS::VerifiedPermissions::IdentitySource": (_IDENTITY_PROVIDER,),
    "AWS::VerifiedPermissions::Policy": (_OTHER_POLICY_LANGUAGE,),
    "AWS::VerifiedPermissions::PolicyStoreAlias": (decides("says which policies answer a request"),),
    "AWS::VerifiedPermissions::PolicyTemplate": (_OTHER_POLICY_LANGUAGE,),
    "AWS::VpcLattice::Service": (_LATTICE_AUTHENTICATION,),
    "AWS::VpcLattice::ServiceNetwork": (_LATTICE_AUTHENTICATION,),
    "AWS::WorkSpaces::Directory": (grants(_SIGN_IN, "SamlProperties", "CertificateBasedAuthProperties"),),
    "AWS::WorkSpaces::Workspace": (grants("gives a user a desktop", "UserName"),),
    "AWS::WorkSpacesWeb::IdentityProvider": (_IDENTITY_PROVIDER,),
}
