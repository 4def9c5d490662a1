"""The type tokens of the resources that several commands look for in states and plans."""

STACK = "pulumi:pulumi:Stack"
STACK_REFERENCE = "pulumi:pulumi:StackReference"
PROVIDER_PREFIX = "pulumi:providers:"
KUBERNETES_PROVIDER = "pulumi:providers:kubernetes"
COMPONENT_PREFIX = "ranchstack:"
"""The types of ranchstack's own components start with this."""

ACCESS_KEY = "aws:iam/accessKey:AccessKey"
BUCKET = "aws:s3/bucket:Bucket"
EC2_INSTANCE = "aws:ec2/instance:Instance"

HELM_RELEASE = "kubernetes:helm.sh/v3:Release"

BOOTSTRAP = "rancher2:index/bootstrap:Bootstrap"
CLOUD_CREDENTIAL = "rancher2:index/cloudCredential:CloudCredential"
CLUSTER = "rancher2:index/cluster:Cluster"
"""An imported cluster or an RKE1 cluster."""
CLUSTER_V2 = "rancher2:index/clusterV2:ClusterV2"
"""An RKE2 cluster."""
CLUSTER_BINDING = "rancher2:index/clusterRoleTemplateBinding:ClusterRoleTemplateBinding"
PROJECT = "rancher2:index/project:Project"
PROJECT_BINDING = "rancher2:index/projectRoleTemplateBinding:ProjectRoleTemplateBinding"
GLOBAL_BINDING = "rancher2:index/globalRoleBinding:GlobalRoleBinding"
RANCHER_USER = "rancher2:index/user:User"
TOKEN = "rancher2:index/token:Token"
RENEWED_TOKENS = (BOOTSTRAP, TOKEN, "rancher2:index/customUserToken:CustomUserToken")
"""`up` replaces these to renew a token."""
