"""What CloudFormation does with a resource that it removes or replaces, and which types matter most."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._engine.model.resource_change import Disposal
from ..template.resolve import as_mapping


def _types(table: str) -> frozenset[str]:
    """Turn lines such as "RDS: DBCluster DBInstance" into the types' names."""
    rows = (line.partition(":") for line in table.strip().splitlines())
    return frozenset(f"AWS::{service.strip()}::{name}" for service, _colon, names in rows for name in names.split())


# The types that hold something which no template can bring back. This list is model-labelled.
DATA_TYPES = _types("""
    APS: Workspace
    AmazonMQ: Broker
    Backup: BackupVault LogicallyAirGappedBackupVault
    Cassandra: Keyspace Table
    CloudFront: KeyValueStore
    CloudTrail: EventDataStore
    CodeArtifact: Domain Repository
    CodeCommit: Repository
    Cognito: IdentityPool UserPool
    DSQL: Cluster
    DirectoryService: MicrosoftAD SimpleAD
    DocDB: DBCluster
    DocDBElastic: Cluster
    DynamoDB: GlobalTable Table
    EC2: Instance Volume
    ECR: PublicRepository Repository
    EFS: FileSystem
    EKS: Cluster
    EMR: Cluster
    ElastiCache: CacheCluster ReplicationGroup ServerlessCache
    Elasticsearch: Domain
    Events: Archive
    FSx: FileSystem Volume
    HealthLake: FHIRDatastore
    KMS: Key ReplicaKey
    Kendra: Index
    Kinesis: Stream
    KinesisVideo: Stream
    Lightsail: Bucket Database Disk Instance
    Logs: LogGroup
    MSK: Cluster ServerlessCluster
    MemoryDB: Cluster
    Neptune: DBCluster
    NeptuneGraph: Graph
    OpenSearchServerless: Collection
    OpenSearchService: Domain
    Organizations: Account
    RDS: DBCluster DBInstance
    Redshift: Cluster
    RedshiftServerless: Namespace
    S3: Bucket
    S3Express: DirectoryBucket
    S3Tables: Table TableBucket
    S3Vectors: Index VectorBucket
    SDB: Domain
    SQS: Queue
    SageMaker: FeatureGroup NotebookInstance
    SecretsManager: Secret
    Serverless: SimpleTable
    Timestream: Database InfluxDBInstance Table
    WorkSpaces: Workspace
""")

# The types by which a stack can be reached from outside, or reaches out. This list is model-labelled.
REACHABLE_TYPES = _types("""
    Amplify: App
    ApiGateway: DomainName RestApi
    ApiGatewayV2: Api DomainName
    AppRunner: Service
    AppSync: Api GraphQLApi
    AutoScaling: AutoScalingGroup
    CloudFront: Distribution
    EC2: ClientVpnEndpoint EIP InternetGateway NatGateway TransitGatewayAttachment VPCEndpointService
    EC2: VPCPeeringConnection VPNConnection
    ECS: Service
    ElasticBeanstalk: Environment
    ElasticLoadBalancing: LoadBalancer
    ElasticLoadBalancingV2: LoadBalancer
    GlobalAccelerator: Accelerator
    Lambda: Url
    Route53: HostedZone
    Serverless: Api GraphQLApi HttpApi
    Transfer: Server
""")

_SNAPSHOT_TYPES = _types("""
    DocDB: DBCluster
    EC2: Volume
    ElastiCache: CacheCluster ReplicationGroup
    Neptune: DBCluster
    RDS: DBCluster DBInstance
    Redshift: Cluster
""")


def on_removal(resource: Mapping[str, Any]) -> Disposal:
    """Return what becomes of a resource when it leaves the template, or its stack is deleted."""
    resource_type = resource.get("Type")
    is_in_cluster = "DBClusterIdentifier" in as_mapping(resource.get("Properties"))
    is_database = resource_type == "AWS::RDS::DBCluster" or (
        resource_type == "AWS::RDS::DBInstance" and not is_in_cluster
    )
    return _by_policy(resource.get("DeletionPolicy", "Snapshot" if is_database else "Delete"), resource)


def on_replacement(resource: Mapping[str, Any]) -> Disposal:
    """Return what becomes of the old resource, given the new one's definition. A DeletionPolicy does not count."""
    return _by_policy(resource.get("UpdateReplacePolicy"), resource)


def _by_policy(policy: Any, resource: Mapping[str, Any]) -> Disposal:
    """Return what a policy does with a resource. A policy that is not resolved counts as Delete."""
    if policy in ("Retain", "RetainExceptOnCreate"):
        return Disposal.RETAINED
    if policy == "Snapshot" and str(resource.get("Type")) in _SNAPSHOT_TYPES:
        return Disposal.SNAPSHOTTED
    return Disposal.DESTROYED
