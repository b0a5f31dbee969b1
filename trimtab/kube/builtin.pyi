# Written by `make kinds`. Do not edit.
# mypy: disable-error-code="override"

from collections.abc import Mapping
from typing import Any, TypeAlias, TypedDict

from trimtab.kube import accessors
from trimtab.kube.objects import View

Quantity: TypeAlias = str | int | float

class APIService(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: APIServiceSpec = ...,
        status: APIServiceStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> APIServiceSpec: ...
    @property
    def status(self) -> APIServiceStatus: ...

class APIServiceCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class APIServiceSpec(TypedDict, total=False):
    caBundle: str
    group: str
    groupPriorityMinimum: int
    insecureSkipTLSVerify: bool
    service: ApiregistrationServiceReference
    version: str
    versionPriority: int

class APIServiceStatus(TypedDict, total=False):
    conditions: list[APIServiceCondition]

class AWSElasticBlockStoreVolumeSource(TypedDict, total=False):
    fsType: str
    partition: int
    readOnly: bool
    volumeID: str

class AdmissionregistrationServiceReference(TypedDict, total=False):
    name: str
    namespace: str
    path: str
    port: int

class AdmissionregistrationWebhookClientConfig(TypedDict, total=False):
    caBundle: str
    service: AdmissionregistrationServiceReference
    url: str

class Affinity(TypedDict, total=False):
    nodeAffinity: NodeAffinity
    podAffinity: PodAffinity
    podAntiAffinity: PodAntiAffinity

class AggregationRule(TypedDict, total=False):
    clusterRoleSelectors: list[LabelSelector]

class AllocatedDeviceStatus(TypedDict, total=False):
    conditions: list[Condition]
    data: Any
    device: str
    driver: str
    networkData: NetworkDeviceData
    pool: str
    shareID: str

class AllocationResult(TypedDict, total=False):
    allocationTimestamp: str
    devices: DeviceAllocationResult
    nodeSelector: NodeSelector

class ApiextensionsServiceReference(TypedDict, total=False):
    name: str
    namespace: str
    path: str
    port: int

class ApiextensionsWebhookClientConfig(TypedDict, total=False):
    caBundle: str
    service: ApiextensionsServiceReference
    url: str

class ApiregistrationServiceReference(TypedDict, total=False):
    name: str
    namespace: str
    port: int

class AppArmorProfile(TypedDict, total=False):
    localhostProfile: str
    type: str

class AttachedVolume(TypedDict, total=False):
    devicePath: str
    name: str

class AuditAnnotation(TypedDict, total=False):
    key: str
    valueExpression: str

class AzureDiskVolumeSource(TypedDict, total=False):
    cachingMode: str
    diskName: str
    diskURI: str
    fsType: str
    kind: str
    readOnly: bool

class AzureFilePersistentVolumeSource(TypedDict, total=False):
    readOnly: bool
    secretName: str
    secretNamespace: str
    shareName: str

class AzureFileVolumeSource(TypedDict, total=False):
    readOnly: bool
    secretName: str
    shareName: str

class Binding(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        target: ObjectReference = ...,
    ) -> None: ...
    @property
    def target(self) -> ObjectReference: ...

class CELDeviceSelector(TypedDict, total=False):
    expression: str

class CSIDriver(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: CSIDriverSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> CSIDriverSpec: ...

class CSIDriverSpec(TypedDict, total=False):
    attachRequired: bool
    fsGroupPolicy: str
    nodeAllocatableUpdatePeriodSeconds: int
    podInfoOnMount: bool
    requiresRepublish: bool
    seLinuxMount: bool
    storageCapacity: bool
    tokenRequests: list[TokenRequest]
    volumeLifecycleModes: list[str]

class CSINode(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: CSINodeSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> CSINodeSpec: ...

class CSINodeDriver(TypedDict, total=False):
    allocatable: VolumeNodeResources
    name: str
    nodeID: str
    topologyKeys: list[str]

class CSINodeSpec(TypedDict, total=False):
    drivers: list[CSINodeDriver]

class CSIPersistentVolumeSource(TypedDict, total=False):
    controllerExpandSecretRef: SecretReference
    controllerPublishSecretRef: SecretReference
    driver: str
    fsType: str
    nodeExpandSecretRef: SecretReference
    nodePublishSecretRef: SecretReference
    nodeStageSecretRef: SecretReference
    readOnly: bool
    volumeAttributes: Mapping[str, str]
    volumeHandle: str

class CSIStorageCapacity(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        capacity: Quantity = ...,
        kind: str = ...,
        maximumVolumeSize: Quantity = ...,
        metadata: ObjectMeta = ...,
        nodeTopology: LabelSelector = ...,
        storageClassName: str = ...,
    ) -> None: ...
    @property
    def capacity(self) -> Quantity | None: ...
    @property
    def maximum_volume_size(self) -> Quantity | None: ...
    @property
    def node_topology(self) -> LabelSelector: ...
    @property
    def storage_class_name(self) -> str | None: ...

class CSIVolumeSource(TypedDict, total=False):
    driver: str
    fsType: str
    nodePublishSecretRef: LocalObjectReference
    readOnly: bool
    volumeAttributes: Mapping[str, str]

class Capabilities(TypedDict, total=False):
    add: list[str]
    drop: list[str]

class CapacityRequestPolicy(TypedDict, total=False):
    default: Quantity
    validRange: CapacityRequestPolicyRange
    validValues: list[Quantity]

class CapacityRequestPolicyRange(TypedDict, total=False):
    max: Quantity
    min: Quantity
    step: Quantity

class CapacityRequirements(TypedDict, total=False):
    requests: Mapping[str, Quantity]

class CephFSPersistentVolumeSource(TypedDict, total=False):
    monitors: list[str]
    path: str
    readOnly: bool
    secretFile: str
    secretRef: SecretReference
    user: str

class CephFSVolumeSource(TypedDict, total=False):
    monitors: list[str]
    path: str
    readOnly: bool
    secretFile: str
    secretRef: LocalObjectReference
    user: str

class CertificateSigningRequest(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: CertificateSigningRequestSpec = ...,
        status: CertificateSigningRequestStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> CertificateSigningRequestSpec: ...
    @property
    def status(self) -> CertificateSigningRequestStatus: ...

class CertificateSigningRequestCondition(TypedDict, total=False):
    lastTransitionTime: str
    lastUpdateTime: str
    message: str
    reason: str
    status: str
    type: str

class CertificateSigningRequestSpec(TypedDict, total=False):
    expirationSeconds: int
    extra: Mapping[str, list[str]]
    groups: list[str]
    request: str
    signerName: str
    uid: str
    usages: list[str]
    username: str

class CertificateSigningRequestStatus(TypedDict, total=False):
    certificate: str
    conditions: list[CertificateSigningRequestCondition]

class CinderPersistentVolumeSource(TypedDict, total=False):
    fsType: str
    readOnly: bool
    secretRef: SecretReference
    volumeID: str

class CinderVolumeSource(TypedDict, total=False):
    fsType: str
    readOnly: bool
    secretRef: LocalObjectReference
    volumeID: str

class ClientIPConfig(TypedDict, total=False):
    timeoutSeconds: int

class ClusterRole(View, version="v1"):
    def __init__(
        self,
        *,
        aggregationRule: AggregationRule = ...,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        rules: list[PolicyRule] = ...,
    ) -> None: ...
    @property
    def aggregation_rule(self) -> AggregationRule: ...
    @property
    def rules(self) -> list[PolicyRule]: ...

class ClusterRoleBinding(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        roleRef: RoleRef = ...,
        subjects: list[Subject] = ...,
    ) -> None: ...
    @property
    def role_ref(self) -> RoleRef: ...
    @property
    def subjects(self) -> list[Subject]: ...

class ClusterTrustBundleProjection(TypedDict, total=False):
    labelSelector: LabelSelector
    name: str
    optional: bool
    path: str
    signerName: str

class ComponentCondition(TypedDict, total=False):
    error: str
    message: str
    status: str
    type: str

class ComponentStatus(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        conditions: list[ComponentCondition] = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
    ) -> None: ...
    @property
    def conditions(self) -> list[ComponentCondition]: ...

class Condition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    observedGeneration: int
    reason: str
    status: str
    type: str

class ConfigMap(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        binaryData: Mapping[str, str] = ...,
        data: Mapping[str, str] = ...,
        immutable: bool = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
    ) -> None: ...
    @property
    def binary_data(self) -> Mapping[str, str]: ...
    @property
    def data(self) -> Mapping[str, str]: ...
    @property
    def immutable(self) -> bool | None: ...

class ConfigMapEnvSource(TypedDict, total=False):
    name: str
    optional: bool

class ConfigMapKeySelector(TypedDict, total=False):
    key: str
    name: str
    optional: bool

class ConfigMapNodeConfigSource(TypedDict, total=False):
    kubeletConfigKey: str
    name: str
    namespace: str
    resourceVersion: str
    uid: str

class ConfigMapProjection(TypedDict, total=False):
    items: list[KeyToPath]
    name: str
    optional: bool

class ConfigMapVolumeSource(TypedDict, total=False):
    defaultMode: int
    items: list[KeyToPath]
    name: str
    optional: bool

class Container(TypedDict, total=False):
    args: list[str]
    command: list[str]
    env: list[EnvVar]
    envFrom: list[EnvFromSource]
    image: str
    imagePullPolicy: str
    lifecycle: Lifecycle
    livenessProbe: Probe
    name: str
    ports: list[ContainerPort]
    readinessProbe: Probe
    resizePolicy: list[ContainerResizePolicy]
    resources: ResourceRequirements
    restartPolicy: str
    restartPolicyRules: list[ContainerRestartRule]
    securityContext: SecurityContext
    startupProbe: Probe
    stdin: bool
    stdinOnce: bool
    terminationMessagePath: str
    terminationMessagePolicy: str
    tty: bool
    volumeDevices: list[VolumeDevice]
    volumeMounts: list[VolumeMount]
    workingDir: str

class ContainerExtendedResourceRequest(TypedDict, total=False):
    containerName: str
    requestName: str
    resourceName: str

class ContainerImage(TypedDict, total=False):
    names: list[str]
    sizeBytes: int

class ContainerPort(TypedDict, total=False):
    containerPort: int
    hostIP: str
    hostPort: int
    name: str
    protocol: str

class ContainerResizePolicy(TypedDict, total=False):
    resourceName: str
    restartPolicy: str

class ContainerResourceMetricSource(TypedDict, total=False):
    container: str
    name: str
    target: MetricTarget

class ContainerResourceMetricStatus(TypedDict, total=False):
    container: str
    current: MetricValueStatus
    name: str

class ContainerRestartRule(TypedDict, total=False):
    action: str
    exitCodes: ContainerRestartRuleOnExitCodes

class ContainerRestartRuleOnExitCodes(TypedDict, total=False):
    operator: str
    values: list[int]

class ContainerState(TypedDict, total=False):
    running: ContainerStateRunning
    terminated: ContainerStateTerminated
    waiting: ContainerStateWaiting

class ContainerStateRunning(TypedDict, total=False):
    startedAt: str

class ContainerStateTerminated(TypedDict, total=False):
    containerID: str
    exitCode: int
    finishedAt: str
    message: str
    reason: str
    signal: int
    startedAt: str

class ContainerStateWaiting(TypedDict, total=False):
    message: str
    reason: str

class ContainerStatus(TypedDict, total=False):
    allocatedResources: Mapping[str, Quantity]
    allocatedResourcesStatus: list[ResourceStatus]
    containerID: str
    image: str
    imageID: str
    lastState: ContainerState
    name: str
    ready: bool
    resources: ResourceRequirements
    restartCount: int
    started: bool
    state: ContainerState
    stopSignal: str
    user: ContainerUser
    volumeMounts: list[VolumeMountStatus]

class ContainerUser(TypedDict, total=False):
    linux: LinuxContainerUser

class ControllerRevision(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        data: Any = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        revision: int = ...,
    ) -> None: ...
    @property
    def data(self) -> Any | None: ...
    @property
    def revision(self) -> int | None: ...

class CoreEndpointPort(TypedDict, total=False):
    appProtocol: str
    name: str
    port: int
    protocol: str

class CoreEvent(View, version="v1"):
    def __init__(
        self,
        *,
        action: str = ...,
        apiVersion: str = ...,
        count: int = ...,
        eventTime: str = ...,
        firstTimestamp: str = ...,
        involvedObject: ObjectReference = ...,
        kind: str = ...,
        lastTimestamp: str = ...,
        message: str = ...,
        metadata: ObjectMeta = ...,
        reason: str = ...,
        related: ObjectReference = ...,
        reportingComponent: str = ...,
        reportingInstance: str = ...,
        series: CoreEventSeries = ...,
        source: EventSource = ...,
        type: str = ...,
    ) -> None: ...
    @property
    def action(self) -> str | None: ...
    @property
    def count(self) -> int | None: ...
    @property
    def event_time(self) -> str | None: ...
    @property
    def first_timestamp(self) -> str | None: ...
    @property
    def involved_object(self) -> ObjectReference: ...
    @property
    def last_timestamp(self) -> str | None: ...
    @property
    def message(self) -> str | None: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def related(self) -> ObjectReference: ...
    @property
    def reporting_component(self) -> str | None: ...
    @property
    def reporting_instance(self) -> str | None: ...
    @property
    def series(self) -> CoreEventSeries: ...
    @property
    def source(self) -> EventSource: ...
    @property
    def type(self) -> str | None: ...

class CoreEventSeries(TypedDict, total=False):
    count: int
    lastObservedTime: str

class CoreResourceClaim(TypedDict, total=False):
    name: str
    request: str

class Counter(TypedDict, total=False):
    value: Quantity

class CounterSet(TypedDict, total=False):
    counters: Mapping[str, Counter]
    name: str

class CronJob(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: CronJobSpec = ...,
        status: CronJobStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> CronJobSpec: ...
    @property
    def status(self) -> CronJobStatus: ...

class CronJobSpec(TypedDict, total=False):
    concurrencyPolicy: str
    failedJobsHistoryLimit: int
    jobTemplate: JobTemplateSpec
    schedule: str
    startingDeadlineSeconds: int
    successfulJobsHistoryLimit: int
    suspend: bool
    timeZone: str

class CronJobStatus(TypedDict, total=False):
    active: list[ObjectReference]
    lastScheduleTime: str
    lastSuccessfulTime: str

class CrossVersionObjectReference(TypedDict, total=False):
    apiVersion: str
    kind: str
    name: str

class CrossVersionObjectReferenceV1(TypedDict, total=False):
    apiVersion: str
    kind: str
    name: str

class CustomResourceColumnDefinition(TypedDict, total=False):
    description: str
    format: str
    jsonPath: str
    name: str
    priority: int
    type: str

class CustomResourceConversion(TypedDict, total=False):
    strategy: str
    webhook: WebhookConversion

class CustomResourceDefinition(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: CustomResourceDefinitionSpec = ...,
        status: CustomResourceDefinitionStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> CustomResourceDefinitionSpec: ...
    @property
    def status(self) -> CustomResourceDefinitionStatus: ...

class CustomResourceDefinitionCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class CustomResourceDefinitionNames(TypedDict, total=False):
    categories: list[str]
    kind: str
    listKind: str
    plural: str
    shortNames: list[str]
    singular: str

class CustomResourceDefinitionSpec(TypedDict, total=False):
    conversion: CustomResourceConversion
    group: str
    names: CustomResourceDefinitionNames
    preserveUnknownFields: bool
    scope: str
    versions: list[CustomResourceDefinitionVersion]

class CustomResourceDefinitionStatus(TypedDict, total=False):
    acceptedNames: CustomResourceDefinitionNames
    conditions: list[CustomResourceDefinitionCondition]
    storedVersions: list[str]

class CustomResourceDefinitionVersion(TypedDict, total=False):
    additionalPrinterColumns: list[CustomResourceColumnDefinition]
    deprecated: bool
    deprecationWarning: str
    name: str
    schema: CustomResourceValidation
    selectableFields: list[SelectableField]
    served: bool
    storage: bool
    subresources: CustomResourceSubresources

class CustomResourceSubresourceScale(TypedDict, total=False):
    labelSelectorPath: str
    specReplicasPath: str
    statusReplicasPath: str

class CustomResourceSubresourceStatus(TypedDict, total=False):
    ...

class CustomResourceSubresources(TypedDict, total=False):
    scale: CustomResourceSubresourceScale
    status: CustomResourceSubresourceStatus

class CustomResourceValidation(TypedDict, total=False):
    openAPIV3Schema: JSONSchemaProps

class DaemonEndpoint(TypedDict, total=False):
    Port: int

class DaemonSet(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: DaemonSetSpec = ...,
        status: DaemonSetStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> DaemonSetSpec: ...
    @property
    def status(self) -> DaemonSetStatus: ...

class DaemonSetCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class DaemonSetSpec(TypedDict, total=False):
    minReadySeconds: int
    revisionHistoryLimit: int
    selector: LabelSelector
    template: PodTemplateSpec
    updateStrategy: DaemonSetUpdateStrategy

class DaemonSetStatus(TypedDict, total=False):
    collisionCount: int
    conditions: list[DaemonSetCondition]
    currentNumberScheduled: int
    desiredNumberScheduled: int
    numberAvailable: int
    numberMisscheduled: int
    numberReady: int
    numberUnavailable: int
    observedGeneration: int
    updatedNumberScheduled: int

class DaemonSetUpdateStrategy(TypedDict, total=False):
    rollingUpdate: RollingUpdateDaemonSet
    type: str

class Deployment(accessors.Deployment, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: DeploymentSpec = ...,
        status: DeploymentStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> DeploymentSpec: ...
    @property
    def status(self) -> DeploymentStatus: ...

class DeploymentCondition(TypedDict, total=False):
    lastTransitionTime: str
    lastUpdateTime: str
    message: str
    reason: str
    status: str
    type: str

class DeploymentSpec(TypedDict, total=False):
    minReadySeconds: int
    paused: bool
    progressDeadlineSeconds: int
    replicas: int
    revisionHistoryLimit: int
    selector: LabelSelector
    strategy: DeploymentStrategy
    template: PodTemplateSpec

class DeploymentStatus(TypedDict, total=False):
    availableReplicas: int
    collisionCount: int
    conditions: list[DeploymentCondition]
    observedGeneration: int
    readyReplicas: int
    replicas: int
    terminatingReplicas: int
    unavailableReplicas: int
    updatedReplicas: int

class DeploymentStrategy(TypedDict, total=False):
    rollingUpdate: RollingUpdateDeployment
    type: str

class Device(TypedDict, total=False):
    allNodes: bool
    allowMultipleAllocations: bool
    attributes: Mapping[str, DeviceAttribute]
    bindingConditions: list[str]
    bindingFailureConditions: list[str]
    bindsToNode: bool
    capacity: Mapping[str, DeviceCapacity]
    consumesCounters: list[DeviceCounterConsumption]
    name: str
    nodeName: str
    nodeSelector: NodeSelector
    taints: list[DeviceTaint]

class DeviceAllocationConfiguration(TypedDict, total=False):
    opaque: OpaqueDeviceConfiguration
    requests: list[str]
    source: str

class DeviceAllocationResult(TypedDict, total=False):
    config: list[DeviceAllocationConfiguration]
    results: list[DeviceRequestAllocationResult]

class DeviceAttribute(TypedDict, total=False):
    bool: bool
    int: int
    string: str
    version: str

class DeviceCapacity(TypedDict, total=False):
    requestPolicy: CapacityRequestPolicy
    value: Quantity

class DeviceClaim(TypedDict, total=False):
    config: list[DeviceClaimConfiguration]
    constraints: list[DeviceConstraint]
    requests: list[DeviceRequest]

class DeviceClaimConfiguration(TypedDict, total=False):
    opaque: OpaqueDeviceConfiguration
    requests: list[str]

class DeviceClass(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: DeviceClassSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> DeviceClassSpec: ...

class DeviceClassConfiguration(TypedDict, total=False):
    opaque: OpaqueDeviceConfiguration

class DeviceClassSpec(TypedDict, total=False):
    config: list[DeviceClassConfiguration]
    extendedResourceName: str
    selectors: list[DeviceSelector]

class DeviceConstraint(TypedDict, total=False):
    distinctAttribute: str
    matchAttribute: str
    requests: list[str]

class DeviceCounterConsumption(TypedDict, total=False):
    counterSet: str
    counters: Mapping[str, Counter]

class DeviceRequest(TypedDict, total=False):
    exactly: ExactDeviceRequest
    firstAvailable: list[DeviceSubRequest]
    name: str

class DeviceRequestAllocationResult(TypedDict, total=False):
    adminAccess: bool
    bindingConditions: list[str]
    bindingFailureConditions: list[str]
    consumedCapacity: Mapping[str, Quantity]
    device: str
    driver: str
    pool: str
    request: str
    shareID: str
    tolerations: list[DeviceToleration]

class DeviceSelector(TypedDict, total=False):
    cel: CELDeviceSelector

class DeviceSubRequest(TypedDict, total=False):
    allocationMode: str
    capacity: CapacityRequirements
    count: int
    deviceClassName: str
    name: str
    selectors: list[DeviceSelector]
    tolerations: list[DeviceToleration]

class DeviceTaint(TypedDict, total=False):
    effect: str
    key: str
    timeAdded: str
    value: str

class DeviceToleration(TypedDict, total=False):
    effect: str
    key: str
    operator: str
    tolerationSeconds: int
    value: str

class DownwardAPIProjection(TypedDict, total=False):
    items: list[DownwardAPIVolumeFile]

class DownwardAPIVolumeFile(TypedDict, total=False):
    fieldRef: ObjectFieldSelector
    mode: int
    path: str
    resourceFieldRef: ResourceFieldSelector

class DownwardAPIVolumeSource(TypedDict, total=False):
    defaultMode: int
    items: list[DownwardAPIVolumeFile]

class EmptyDirVolumeSource(TypedDict, total=False):
    medium: str
    sizeLimit: Quantity

class Endpoint(TypedDict, total=False):
    addresses: list[str]
    conditions: EndpointConditions
    deprecatedTopology: Mapping[str, str]
    hints: EndpointHints
    hostname: str
    nodeName: str
    targetRef: ObjectReference
    zone: str

class EndpointAddress(TypedDict, total=False):
    hostname: str
    ip: str
    nodeName: str
    targetRef: ObjectReference

class EndpointConditions(TypedDict, total=False):
    ready: bool
    serving: bool
    terminating: bool

class EndpointHints(TypedDict, total=False):
    forNodes: list[ForNode]
    forZones: list[ForZone]

class EndpointPort(TypedDict, total=False):
    appProtocol: str
    name: str
    port: int
    protocol: str

class EndpointSlice(View, version="v1"):
    def __init__(
        self,
        *,
        addressType: str = ...,
        apiVersion: str = ...,
        endpoints: list[Endpoint] = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        ports: list[EndpointPort] = ...,
    ) -> None: ...
    @property
    def address_type(self) -> str | None: ...
    @property
    def endpoints(self) -> list[Endpoint]: ...
    @property
    def ports(self) -> list[EndpointPort]: ...

class EndpointSubset(TypedDict, total=False):
    addresses: list[EndpointAddress]
    notReadyAddresses: list[EndpointAddress]
    ports: list[CoreEndpointPort]

class Endpoints(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        subsets: list[EndpointSubset] = ...,
    ) -> None: ...
    @property
    def subsets(self) -> list[EndpointSubset]: ...

class EnvFromSource(TypedDict, total=False):
    configMapRef: ConfigMapEnvSource
    prefix: str
    secretRef: SecretEnvSource

class EnvVar(TypedDict, total=False):
    name: str
    value: str
    valueFrom: EnvVarSource

class EnvVarSource(TypedDict, total=False):
    configMapKeyRef: ConfigMapKeySelector
    fieldRef: ObjectFieldSelector
    fileKeyRef: FileKeySelector
    resourceFieldRef: ResourceFieldSelector
    secretKeyRef: SecretKeySelector

class EphemeralContainer(TypedDict, total=False):
    args: list[str]
    command: list[str]
    env: list[EnvVar]
    envFrom: list[EnvFromSource]
    image: str
    imagePullPolicy: str
    lifecycle: Lifecycle
    livenessProbe: Probe
    name: str
    ports: list[ContainerPort]
    readinessProbe: Probe
    resizePolicy: list[ContainerResizePolicy]
    resources: ResourceRequirements
    restartPolicy: str
    restartPolicyRules: list[ContainerRestartRule]
    securityContext: SecurityContext
    startupProbe: Probe
    stdin: bool
    stdinOnce: bool
    targetContainerName: str
    terminationMessagePath: str
    terminationMessagePolicy: str
    tty: bool
    volumeDevices: list[VolumeDevice]
    volumeMounts: list[VolumeMount]
    workingDir: str

class EphemeralVolumeSource(TypedDict, total=False):
    volumeClaimTemplate: PersistentVolumeClaimTemplate

class Event(View, version="v1"):
    def __init__(
        self,
        *,
        action: str = ...,
        apiVersion: str = ...,
        deprecatedCount: int = ...,
        deprecatedFirstTimestamp: str = ...,
        deprecatedLastTimestamp: str = ...,
        deprecatedSource: EventSource = ...,
        eventTime: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        note: str = ...,
        reason: str = ...,
        regarding: ObjectReference = ...,
        related: ObjectReference = ...,
        reportingController: str = ...,
        reportingInstance: str = ...,
        series: EventSeries = ...,
        type: str = ...,
    ) -> None: ...
    @property
    def action(self) -> str | None: ...
    @property
    def deprecated_count(self) -> int | None: ...
    @property
    def deprecated_first_timestamp(self) -> str | None: ...
    @property
    def deprecated_last_timestamp(self) -> str | None: ...
    @property
    def deprecated_source(self) -> EventSource: ...
    @property
    def event_time(self) -> str | None: ...
    @property
    def note(self) -> str | None: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def regarding(self) -> ObjectReference: ...
    @property
    def related(self) -> ObjectReference: ...
    @property
    def reporting_controller(self) -> str | None: ...
    @property
    def reporting_instance(self) -> str | None: ...
    @property
    def series(self) -> EventSeries: ...
    @property
    def type(self) -> str | None: ...

class EventSeries(TypedDict, total=False):
    count: int
    lastObservedTime: str

class EventSource(TypedDict, total=False):
    component: str
    host: str

class ExactDeviceRequest(TypedDict, total=False):
    adminAccess: bool
    allocationMode: str
    capacity: CapacityRequirements
    count: int
    deviceClassName: str
    selectors: list[DeviceSelector]
    tolerations: list[DeviceToleration]

class ExecAction(TypedDict, total=False):
    command: list[str]

class ExemptPriorityLevelConfiguration(TypedDict, total=False):
    lendablePercent: int
    nominalConcurrencyShares: int

class ExpressionWarning(TypedDict, total=False):
    fieldRef: str
    warning: str

class ExternalDocumentation(TypedDict, total=False):
    description: str
    url: str

class ExternalMetricSource(TypedDict, total=False):
    metric: MetricIdentifier
    target: MetricTarget

class ExternalMetricStatus(TypedDict, total=False):
    current: MetricValueStatus
    metric: MetricIdentifier

class FCVolumeSource(TypedDict, total=False):
    fsType: str
    lun: int
    readOnly: bool
    targetWWNs: list[str]
    wwids: list[str]

class FieldSelectorAttributes(TypedDict, total=False):
    rawSelector: str
    requirements: list[FieldSelectorRequirement]

class FieldSelectorRequirement(TypedDict, total=False):
    key: str
    operator: str
    values: list[str]

class FileKeySelector(TypedDict, total=False):
    key: str
    optional: bool
    path: str
    volumeName: str

class FlexPersistentVolumeSource(TypedDict, total=False):
    driver: str
    fsType: str
    options: Mapping[str, str]
    readOnly: bool
    secretRef: SecretReference

class FlexVolumeSource(TypedDict, total=False):
    driver: str
    fsType: str
    options: Mapping[str, str]
    readOnly: bool
    secretRef: LocalObjectReference

class FlockerVolumeSource(TypedDict, total=False):
    datasetName: str
    datasetUUID: str

class FlowDistinguisherMethod(TypedDict, total=False):
    type: str

class FlowSchema(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: FlowSchemaSpec = ...,
        status: FlowSchemaStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> FlowSchemaSpec: ...
    @property
    def status(self) -> FlowSchemaStatus: ...

class FlowSchemaCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class FlowSchemaSpec(TypedDict, total=False):
    distinguisherMethod: FlowDistinguisherMethod
    matchingPrecedence: int
    priorityLevelConfiguration: PriorityLevelConfigurationReference
    rules: list[PolicyRulesWithSubjects]

class FlowSchemaStatus(TypedDict, total=False):
    conditions: list[FlowSchemaCondition]

class FlowcontrolSubject(TypedDict, total=False):
    group: GroupSubject
    kind: str
    serviceAccount: ServiceAccountSubject
    user: UserSubject

class ForNode(TypedDict, total=False):
    name: str

class ForZone(TypedDict, total=False):
    name: str

class GCEPersistentDiskVolumeSource(TypedDict, total=False):
    fsType: str
    partition: int
    pdName: str
    readOnly: bool

class GRPCAction(TypedDict, total=False):
    port: int
    service: str

class GitRepoVolumeSource(TypedDict, total=False):
    directory: str
    repository: str
    revision: str

class GlusterfsPersistentVolumeSource(TypedDict, total=False):
    endpoints: str
    endpointsNamespace: str
    path: str
    readOnly: bool

class GlusterfsVolumeSource(TypedDict, total=False):
    endpoints: str
    path: str
    readOnly: bool

class GroupSubject(TypedDict, total=False):
    name: str

class HPAScalingPolicy(TypedDict, total=False):
    periodSeconds: int
    type: str
    value: int

class HPAScalingRules(TypedDict, total=False):
    policies: list[HPAScalingPolicy]
    selectPolicy: str
    stabilizationWindowSeconds: int
    tolerance: Quantity

class HTTPGetAction(TypedDict, total=False):
    host: str
    httpHeaders: list[HTTPHeader]
    path: str
    port: int | str
    scheme: str

class HTTPHeader(TypedDict, total=False):
    name: str
    value: str

class HTTPIngressPath(TypedDict, total=False):
    backend: IngressBackend
    path: str
    pathType: str

class HTTPIngressRuleValue(TypedDict, total=False):
    paths: list[HTTPIngressPath]

class HorizontalPodAutoscaler(View, version="v2"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: HorizontalPodAutoscalerSpec = ...,
        status: HorizontalPodAutoscalerStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> HorizontalPodAutoscalerSpec: ...
    @property
    def status(self) -> HorizontalPodAutoscalerStatus: ...

class HorizontalPodAutoscalerBehavior(TypedDict, total=False):
    scaleDown: HPAScalingRules
    scaleUp: HPAScalingRules

class HorizontalPodAutoscalerCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class HorizontalPodAutoscalerSpec(TypedDict, total=False):
    behavior: HorizontalPodAutoscalerBehavior
    maxReplicas: int
    metrics: list[MetricSpec]
    minReplicas: int
    scaleTargetRef: CrossVersionObjectReference

class HorizontalPodAutoscalerSpecV1(TypedDict, total=False):
    maxReplicas: int
    minReplicas: int
    scaleTargetRef: CrossVersionObjectReferenceV1
    targetCPUUtilizationPercentage: int

class HorizontalPodAutoscalerStatus(TypedDict, total=False):
    conditions: list[HorizontalPodAutoscalerCondition]
    currentMetrics: list[MetricStatus]
    currentReplicas: int
    desiredReplicas: int
    lastScaleTime: str
    observedGeneration: int

class HorizontalPodAutoscalerStatusV1(TypedDict, total=False):
    currentCPUUtilizationPercentage: int
    currentReplicas: int
    desiredReplicas: int
    lastScaleTime: str
    observedGeneration: int

class HorizontalPodAutoscalerV1(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: HorizontalPodAutoscalerSpecV1 = ...,
        status: HorizontalPodAutoscalerStatusV1 = ...,
    ) -> None: ...
    @property
    def spec(self) -> HorizontalPodAutoscalerSpecV1: ...
    @property
    def status(self) -> HorizontalPodAutoscalerStatusV1: ...

class HostAlias(TypedDict, total=False):
    hostnames: list[str]
    ip: str

class HostIP(TypedDict, total=False):
    ip: str

class HostPathVolumeSource(TypedDict, total=False):
    path: str
    type: str

class IPAddress(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: IPAddressSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> IPAddressSpec: ...

class IPAddressSpec(TypedDict, total=False):
    parentRef: ParentReference

IPBlock = TypedDict("IPBlock", {
    "cidr": "str",
    "except": "list[str]",
}, total=False)

class ISCSIPersistentVolumeSource(TypedDict, total=False):
    chapAuthDiscovery: bool
    chapAuthSession: bool
    fsType: str
    initiatorName: str
    iqn: str
    iscsiInterface: str
    lun: int
    portals: list[str]
    readOnly: bool
    secretRef: SecretReference
    targetPortal: str

class ISCSIVolumeSource(TypedDict, total=False):
    chapAuthDiscovery: bool
    chapAuthSession: bool
    fsType: str
    initiatorName: str
    iqn: str
    iscsiInterface: str
    lun: int
    portals: list[str]
    readOnly: bool
    secretRef: LocalObjectReference
    targetPortal: str

class ImageVolumeSource(TypedDict, total=False):
    pullPolicy: str
    reference: str

class Ingress(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: IngressSpec = ...,
        status: IngressStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> IngressSpec: ...
    @property
    def status(self) -> IngressStatus: ...

class IngressBackend(TypedDict, total=False):
    resource: TypedLocalObjectReference
    service: IngressServiceBackend

class IngressClass(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: IngressClassSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> IngressClassSpec: ...

class IngressClassParametersReference(TypedDict, total=False):
    apiGroup: str
    kind: str
    name: str
    namespace: str
    scope: str

class IngressClassSpec(TypedDict, total=False):
    controller: str
    parameters: IngressClassParametersReference

class IngressLoadBalancerIngress(TypedDict, total=False):
    hostname: str
    ip: str
    ports: list[IngressPortStatus]

class IngressLoadBalancerStatus(TypedDict, total=False):
    ingress: list[IngressLoadBalancerIngress]

class IngressPortStatus(TypedDict, total=False):
    error: str
    port: int
    protocol: str

class IngressRule(TypedDict, total=False):
    host: str
    http: HTTPIngressRuleValue

class IngressServiceBackend(TypedDict, total=False):
    name: str
    port: ServiceBackendPort

class IngressSpec(TypedDict, total=False):
    defaultBackend: IngressBackend
    ingressClassName: str
    rules: list[IngressRule]
    tls: list[IngressTLS]

class IngressStatus(TypedDict, total=False):
    loadBalancer: IngressLoadBalancerStatus

class IngressTLS(TypedDict, total=False):
    hosts: list[str]
    secretName: str

JSONSchemaProps = TypedDict("JSONSchemaProps", {
    "$ref": "str",
    "$schema": "str",
    "additionalItems": "Any",
    "additionalProperties": "Any",
    "allOf": "list[JSONSchemaProps]",
    "anyOf": "list[JSONSchemaProps]",
    "default": "Any",
    "definitions": "Mapping[str, JSONSchemaProps]",
    "dependencies": "Mapping[str, Any]",
    "description": "str",
    "enum": "list[Any]",
    "example": "Any",
    "exclusiveMaximum": "bool",
    "exclusiveMinimum": "bool",
    "externalDocs": "ExternalDocumentation",
    "format": "str",
    "id": "str",
    "items": "Any",
    "maxItems": "int",
    "maxLength": "int",
    "maxProperties": "int",
    "maximum": "float",
    "minItems": "int",
    "minLength": "int",
    "minProperties": "int",
    "minimum": "float",
    "multipleOf": "float",
    "not": "JSONSchemaProps",
    "nullable": "bool",
    "oneOf": "list[JSONSchemaProps]",
    "pattern": "str",
    "patternProperties": "Mapping[str, JSONSchemaProps]",
    "properties": "Mapping[str, JSONSchemaProps]",
    "required": "list[str]",
    "title": "str",
    "type": "str",
    "uniqueItems": "bool",
    "x-kubernetes-embedded-resource": "bool",
    "x-kubernetes-int-or-string": "bool",
    "x-kubernetes-list-map-keys": "list[str]",
    "x-kubernetes-list-type": "str",
    "x-kubernetes-map-type": "str",
    "x-kubernetes-preserve-unknown-fields": "bool",
    "x-kubernetes-validations": "list[ValidationRule]",
}, total=False)

class Job(accessors.Job, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: JobSpec = ...,
        status: JobStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> JobSpec: ...
    @property
    def status(self) -> JobStatus: ...

class JobCondition(TypedDict, total=False):
    lastProbeTime: str
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class JobSpec(TypedDict, total=False):
    activeDeadlineSeconds: int
    backoffLimit: int
    backoffLimitPerIndex: int
    completionMode: str
    completions: int
    managedBy: str
    manualSelector: bool
    maxFailedIndexes: int
    parallelism: int
    podFailurePolicy: PodFailurePolicy
    podReplacementPolicy: str
    selector: LabelSelector
    successPolicy: SuccessPolicy
    suspend: bool
    template: PodTemplateSpec
    ttlSecondsAfterFinished: int

class JobStatus(TypedDict, total=False):
    active: int
    completedIndexes: str
    completionTime: str
    conditions: list[JobCondition]
    failed: int
    failedIndexes: str
    ready: int
    startTime: str
    succeeded: int
    terminating: int
    uncountedTerminatedPods: UncountedTerminatedPods

class JobTemplateSpec(TypedDict, total=False):
    metadata: ObjectMeta
    spec: JobSpec

class KeyToPath(TypedDict, total=False):
    key: str
    mode: int
    path: str

class LabelSelector(TypedDict, total=False):
    matchExpressions: list[LabelSelectorRequirement]
    matchLabels: Mapping[str, str]

class LabelSelectorAttributes(TypedDict, total=False):
    rawSelector: str
    requirements: list[LabelSelectorRequirement]

class LabelSelectorRequirement(TypedDict, total=False):
    key: str
    operator: str
    values: list[str]

class Lease(accessors.Lease, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: LeaseSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> LeaseSpec: ...

class LeaseSpec(TypedDict, total=False):
    acquireTime: str
    holderIdentity: str
    leaseDurationSeconds: int
    leaseTransitions: int
    preferredHolder: str
    renewTime: str
    strategy: str

class Lifecycle(TypedDict, total=False):
    postStart: LifecycleHandler
    preStop: LifecycleHandler
    stopSignal: str

class LifecycleHandler(TypedDict, total=False):
    exec: ExecAction
    httpGet: HTTPGetAction
    sleep: SleepAction
    tcpSocket: TCPSocketAction

class LimitRange(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: LimitRangeSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> LimitRangeSpec: ...

class LimitRangeItem(TypedDict, total=False):
    default: Mapping[str, Quantity]
    defaultRequest: Mapping[str, Quantity]
    max: Mapping[str, Quantity]
    maxLimitRequestRatio: Mapping[str, Quantity]
    min: Mapping[str, Quantity]
    type: str

class LimitRangeSpec(TypedDict, total=False):
    limits: list[LimitRangeItem]

class LimitResponse(TypedDict, total=False):
    queuing: QueuingConfiguration
    type: str

class LimitedPriorityLevelConfiguration(TypedDict, total=False):
    borrowingLimitPercent: int
    lendablePercent: int
    limitResponse: LimitResponse
    nominalConcurrencyShares: int

class LinuxContainerUser(TypedDict, total=False):
    gid: int
    supplementalGroups: list[int]
    uid: int

class LoadBalancerIngress(TypedDict, total=False):
    hostname: str
    ip: str
    ipMode: str
    ports: list[PortStatus]

class LoadBalancerStatus(TypedDict, total=False):
    ingress: list[LoadBalancerIngress]

class LocalObjectReference(TypedDict, total=False):
    name: str

class LocalSubjectAccessReview(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: SubjectAccessReviewSpec = ...,
        status: SubjectAccessReviewStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> SubjectAccessReviewSpec: ...
    @property
    def status(self) -> SubjectAccessReviewStatus: ...

class LocalVolumeSource(TypedDict, total=False):
    fsType: str
    path: str

class ManagedFieldsEntry(TypedDict, total=False):
    apiVersion: str
    fieldsType: str
    fieldsV1: Any
    manager: str
    operation: str
    subresource: str
    time: str

class MatchCondition(TypedDict, total=False):
    expression: str
    name: str

class MatchResources(TypedDict, total=False):
    excludeResourceRules: list[NamedRuleWithOperations]
    matchPolicy: str
    namespaceSelector: LabelSelector
    objectSelector: LabelSelector
    resourceRules: list[NamedRuleWithOperations]

class MetricIdentifier(TypedDict, total=False):
    name: str
    selector: LabelSelector

class MetricSpec(TypedDict, total=False):
    containerResource: ContainerResourceMetricSource
    external: ExternalMetricSource
    object: ObjectMetricSource
    pods: PodsMetricSource
    resource: ResourceMetricSource
    type: str

class MetricStatus(TypedDict, total=False):
    containerResource: ContainerResourceMetricStatus
    external: ExternalMetricStatus
    object: ObjectMetricStatus
    pods: PodsMetricStatus
    resource: ResourceMetricStatus
    type: str

class MetricTarget(TypedDict, total=False):
    averageUtilization: int
    averageValue: Quantity
    type: str
    value: Quantity

class MetricValueStatus(TypedDict, total=False):
    averageUtilization: int
    averageValue: Quantity
    value: Quantity

class ModifyVolumeStatus(TypedDict, total=False):
    status: str
    targetVolumeAttributesClassName: str

class MutatingWebhook(TypedDict, total=False):
    admissionReviewVersions: list[str]
    clientConfig: AdmissionregistrationWebhookClientConfig
    failurePolicy: str
    matchConditions: list[MatchCondition]
    matchPolicy: str
    name: str
    namespaceSelector: LabelSelector
    objectSelector: LabelSelector
    reinvocationPolicy: str
    rules: list[RuleWithOperations]
    sideEffects: str
    timeoutSeconds: int

class MutatingWebhookConfiguration(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        webhooks: list[MutatingWebhook] = ...,
    ) -> None: ...
    @property
    def webhooks(self) -> list[MutatingWebhook]: ...

class NFSVolumeSource(TypedDict, total=False):
    path: str
    readOnly: bool
    server: str

class NamedRuleWithOperations(TypedDict, total=False):
    apiGroups: list[str]
    apiVersions: list[str]
    operations: list[str]
    resourceNames: list[str]
    resources: list[str]
    scope: str

class Namespace(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: NamespaceSpec = ...,
        status: NamespaceStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> NamespaceSpec: ...
    @property
    def status(self) -> NamespaceStatus: ...

class NamespaceCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class NamespaceSpec(TypedDict, total=False):
    finalizers: list[str]

class NamespaceStatus(TypedDict, total=False):
    conditions: list[NamespaceCondition]
    phase: str

class NetworkDeviceData(TypedDict, total=False):
    hardwareAddress: str
    interfaceName: str
    ips: list[str]

class NetworkPolicy(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: NetworkPolicySpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> NetworkPolicySpec: ...

class NetworkPolicyEgressRule(TypedDict, total=False):
    ports: list[NetworkPolicyPort]
    to: list[NetworkPolicyPeer]

NetworkPolicyIngressRule = TypedDict("NetworkPolicyIngressRule", {
    "from": "list[NetworkPolicyPeer]",
    "ports": "list[NetworkPolicyPort]",
}, total=False)

class NetworkPolicyPeer(TypedDict, total=False):
    ipBlock: IPBlock
    namespaceSelector: LabelSelector
    podSelector: LabelSelector

class NetworkPolicyPort(TypedDict, total=False):
    endPort: int
    port: int | str
    protocol: str

class NetworkPolicySpec(TypedDict, total=False):
    egress: list[NetworkPolicyEgressRule]
    ingress: list[NetworkPolicyIngressRule]
    podSelector: LabelSelector
    policyTypes: list[str]

class Node(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: NodeSpec = ...,
        status: NodeStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> NodeSpec: ...
    @property
    def status(self) -> NodeStatus: ...

class NodeAddress(TypedDict, total=False):
    address: str
    type: str

class NodeAffinity(TypedDict, total=False):
    preferredDuringSchedulingIgnoredDuringExecution: list[PreferredSchedulingTerm]
    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector

class NodeCondition(TypedDict, total=False):
    lastHeartbeatTime: str
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class NodeConfigSource(TypedDict, total=False):
    configMap: ConfigMapNodeConfigSource

class NodeConfigStatus(TypedDict, total=False):
    active: NodeConfigSource
    assigned: NodeConfigSource
    error: str
    lastKnownGood: NodeConfigSource

class NodeDaemonEndpoints(TypedDict, total=False):
    kubeletEndpoint: DaemonEndpoint

class NodeFeatures(TypedDict, total=False):
    supplementalGroupsPolicy: bool

class NodeRuntimeHandler(TypedDict, total=False):
    features: NodeRuntimeHandlerFeatures
    name: str

class NodeRuntimeHandlerFeatures(TypedDict, total=False):
    recursiveReadOnlyMounts: bool
    userNamespaces: bool

class NodeSelector(TypedDict, total=False):
    nodeSelectorTerms: list[NodeSelectorTerm]

class NodeSelectorRequirement(TypedDict, total=False):
    key: str
    operator: str
    values: list[str]

class NodeSelectorTerm(TypedDict, total=False):
    matchExpressions: list[NodeSelectorRequirement]
    matchFields: list[NodeSelectorRequirement]

class NodeSpec(TypedDict, total=False):
    configSource: NodeConfigSource
    externalID: str
    podCIDR: str
    podCIDRs: list[str]
    providerID: str
    taints: list[Taint]
    unschedulable: bool

class NodeStatus(TypedDict, total=False):
    addresses: list[NodeAddress]
    allocatable: Mapping[str, Quantity]
    capacity: Mapping[str, Quantity]
    conditions: list[NodeCondition]
    config: NodeConfigStatus
    daemonEndpoints: NodeDaemonEndpoints
    features: NodeFeatures
    images: list[ContainerImage]
    nodeInfo: NodeSystemInfo
    phase: str
    runtimeHandlers: list[NodeRuntimeHandler]
    volumesAttached: list[AttachedVolume]
    volumesInUse: list[str]

class NodeSwapStatus(TypedDict, total=False):
    capacity: int

class NodeSystemInfo(TypedDict, total=False):
    architecture: str
    bootID: str
    containerRuntimeVersion: str
    kernelVersion: str
    kubeProxyVersion: str
    kubeletVersion: str
    machineID: str
    operatingSystem: str
    osImage: str
    swap: NodeSwapStatus
    systemUUID: str

class NonResourceAttributes(TypedDict, total=False):
    path: str
    verb: str

class NonResourcePolicyRule(TypedDict, total=False):
    nonResourceURLs: list[str]
    verbs: list[str]

class NonResourceRule(TypedDict, total=False):
    nonResourceURLs: list[str]
    verbs: list[str]

class ObjectFieldSelector(TypedDict, total=False):
    apiVersion: str
    fieldPath: str

class ObjectMeta(TypedDict, total=False):
    annotations: Mapping[str, str]
    creationTimestamp: str
    deletionGracePeriodSeconds: int
    deletionTimestamp: str
    finalizers: list[str]
    generateName: str
    generation: int
    labels: Mapping[str, str]
    managedFields: list[ManagedFieldsEntry]
    name: str
    namespace: str
    ownerReferences: list[OwnerReference]
    resourceVersion: str
    selfLink: str
    uid: str

class ObjectMetricSource(TypedDict, total=False):
    describedObject: CrossVersionObjectReference
    metric: MetricIdentifier
    target: MetricTarget

class ObjectMetricStatus(TypedDict, total=False):
    current: MetricValueStatus
    describedObject: CrossVersionObjectReference
    metric: MetricIdentifier

class ObjectReference(TypedDict, total=False):
    apiVersion: str
    fieldPath: str
    kind: str
    name: str
    namespace: str
    resourceVersion: str
    uid: str

class OpaqueDeviceConfiguration(TypedDict, total=False):
    driver: str
    parameters: Any

class Overhead(TypedDict, total=False):
    podFixed: Mapping[str, Quantity]

class OwnerReference(TypedDict, total=False):
    apiVersion: str
    blockOwnerDeletion: bool
    controller: bool
    kind: str
    name: str
    uid: str

class ParamKind(TypedDict, total=False):
    apiVersion: str
    kind: str

class ParamRef(TypedDict, total=False):
    name: str
    namespace: str
    parameterNotFoundAction: str
    selector: LabelSelector

class ParentReference(TypedDict, total=False):
    group: str
    name: str
    namespace: str
    resource: str

class PersistentVolume(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: PersistentVolumeSpec = ...,
        status: PersistentVolumeStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> PersistentVolumeSpec: ...
    @property
    def status(self) -> PersistentVolumeStatus: ...

class PersistentVolumeClaim(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: PersistentVolumeClaimSpec = ...,
        status: PersistentVolumeClaimStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> PersistentVolumeClaimSpec: ...
    @property
    def status(self) -> PersistentVolumeClaimStatus: ...

class PersistentVolumeClaimCondition(TypedDict, total=False):
    lastProbeTime: str
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class PersistentVolumeClaimSpec(TypedDict, total=False):
    accessModes: list[str]
    dataSource: TypedLocalObjectReference
    dataSourceRef: TypedObjectReference
    resources: VolumeResourceRequirements
    selector: LabelSelector
    storageClassName: str
    volumeAttributesClassName: str
    volumeMode: str
    volumeName: str

class PersistentVolumeClaimStatus(TypedDict, total=False):
    accessModes: list[str]
    allocatedResourceStatuses: Mapping[str, str]
    allocatedResources: Mapping[str, Quantity]
    capacity: Mapping[str, Quantity]
    conditions: list[PersistentVolumeClaimCondition]
    currentVolumeAttributesClassName: str
    modifyVolumeStatus: ModifyVolumeStatus
    phase: str

class PersistentVolumeClaimTemplate(TypedDict, total=False):
    metadata: ObjectMeta
    spec: PersistentVolumeClaimSpec

class PersistentVolumeClaimVolumeSource(TypedDict, total=False):
    claimName: str
    readOnly: bool

class PersistentVolumeSpec(TypedDict, total=False):
    accessModes: list[str]
    awsElasticBlockStore: AWSElasticBlockStoreVolumeSource
    azureDisk: AzureDiskVolumeSource
    azureFile: AzureFilePersistentVolumeSource
    capacity: Mapping[str, Quantity]
    cephfs: CephFSPersistentVolumeSource
    cinder: CinderPersistentVolumeSource
    claimRef: ObjectReference
    csi: CSIPersistentVolumeSource
    fc: FCVolumeSource
    flexVolume: FlexPersistentVolumeSource
    flocker: FlockerVolumeSource
    gcePersistentDisk: GCEPersistentDiskVolumeSource
    glusterfs: GlusterfsPersistentVolumeSource
    hostPath: HostPathVolumeSource
    iscsi: ISCSIPersistentVolumeSource
    local: LocalVolumeSource
    mountOptions: list[str]
    nfs: NFSVolumeSource
    nodeAffinity: VolumeNodeAffinity
    persistentVolumeReclaimPolicy: str
    photonPersistentDisk: PhotonPersistentDiskVolumeSource
    portworxVolume: PortworxVolumeSource
    quobyte: QuobyteVolumeSource
    rbd: RBDPersistentVolumeSource
    scaleIO: ScaleIOPersistentVolumeSource
    storageClassName: str
    storageos: StorageOSPersistentVolumeSource
    volumeAttributesClassName: str
    volumeMode: str
    vsphereVolume: VsphereVirtualDiskVolumeSource

class PersistentVolumeStatus(TypedDict, total=False):
    lastPhaseTransitionTime: str
    message: str
    phase: str
    reason: str

class PhotonPersistentDiskVolumeSource(TypedDict, total=False):
    fsType: str
    pdID: str

class Pod(accessors.Pod, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: PodSpec = ...,
        status: PodStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> PodSpec: ...
    @property
    def status(self) -> PodStatus: ...

class PodAffinity(TypedDict, total=False):
    preferredDuringSchedulingIgnoredDuringExecution: list[WeightedPodAffinityTerm]
    requiredDuringSchedulingIgnoredDuringExecution: list[PodAffinityTerm]

class PodAffinityTerm(TypedDict, total=False):
    labelSelector: LabelSelector
    matchLabelKeys: list[str]
    mismatchLabelKeys: list[str]
    namespaceSelector: LabelSelector
    namespaces: list[str]
    topologyKey: str

class PodAntiAffinity(TypedDict, total=False):
    preferredDuringSchedulingIgnoredDuringExecution: list[WeightedPodAffinityTerm]
    requiredDuringSchedulingIgnoredDuringExecution: list[PodAffinityTerm]

class PodCertificateProjection(TypedDict, total=False):
    certificateChainPath: str
    credentialBundlePath: str
    keyPath: str
    keyType: str
    maxExpirationSeconds: int
    signerName: str

class PodCondition(TypedDict, total=False):
    lastProbeTime: str
    lastTransitionTime: str
    message: str
    observedGeneration: int
    reason: str
    status: str
    type: str

class PodDNSConfig(TypedDict, total=False):
    nameservers: list[str]
    options: list[PodDNSConfigOption]
    searches: list[str]

class PodDNSConfigOption(TypedDict, total=False):
    name: str
    value: str

class PodDisruptionBudget(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: PodDisruptionBudgetSpec = ...,
        status: PodDisruptionBudgetStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> PodDisruptionBudgetSpec: ...
    @property
    def status(self) -> PodDisruptionBudgetStatus: ...

class PodDisruptionBudgetSpec(TypedDict, total=False):
    maxUnavailable: int | str
    minAvailable: int | str
    selector: LabelSelector
    unhealthyPodEvictionPolicy: str

class PodDisruptionBudgetStatus(TypedDict, total=False):
    conditions: list[Condition]
    currentHealthy: int
    desiredHealthy: int
    disruptedPods: Mapping[str, str]
    disruptionsAllowed: int
    expectedPods: int
    observedGeneration: int

class PodExtendedResourceClaimStatus(TypedDict, total=False):
    requestMappings: list[ContainerExtendedResourceRequest]
    resourceClaimName: str

class PodFailurePolicy(TypedDict, total=False):
    rules: list[PodFailurePolicyRule]

class PodFailurePolicyOnExitCodesRequirement(TypedDict, total=False):
    containerName: str
    operator: str
    values: list[int]

class PodFailurePolicyOnPodConditionsPattern(TypedDict, total=False):
    status: str
    type: str

class PodFailurePolicyRule(TypedDict, total=False):
    action: str
    onExitCodes: PodFailurePolicyOnExitCodesRequirement
    onPodConditions: list[PodFailurePolicyOnPodConditionsPattern]

class PodIP(TypedDict, total=False):
    ip: str

class PodOS(TypedDict, total=False):
    name: str

class PodReadinessGate(TypedDict, total=False):
    conditionType: str

class PodResourceClaim(TypedDict, total=False):
    name: str
    resourceClaimName: str
    resourceClaimTemplateName: str

class PodResourceClaimStatus(TypedDict, total=False):
    name: str
    resourceClaimName: str

class PodSchedulingGate(TypedDict, total=False):
    name: str

class PodSecurityContext(TypedDict, total=False):
    appArmorProfile: AppArmorProfile
    fsGroup: int
    fsGroupChangePolicy: str
    runAsGroup: int
    runAsNonRoot: bool
    runAsUser: int
    seLinuxChangePolicy: str
    seLinuxOptions: SELinuxOptions
    seccompProfile: SeccompProfile
    supplementalGroups: list[int]
    supplementalGroupsPolicy: str
    sysctls: list[Sysctl]
    windowsOptions: WindowsSecurityContextOptions

class PodSpec(TypedDict, total=False):
    activeDeadlineSeconds: int
    affinity: Affinity
    automountServiceAccountToken: bool
    containers: list[Container]
    dnsConfig: PodDNSConfig
    dnsPolicy: str
    enableServiceLinks: bool
    ephemeralContainers: list[EphemeralContainer]
    hostAliases: list[HostAlias]
    hostIPC: bool
    hostNetwork: bool
    hostPID: bool
    hostUsers: bool
    hostname: str
    hostnameOverride: str
    imagePullSecrets: list[LocalObjectReference]
    initContainers: list[Container]
    nodeName: str
    nodeSelector: Mapping[str, str]
    os: PodOS
    overhead: Mapping[str, Quantity]
    preemptionPolicy: str
    priority: int
    priorityClassName: str
    readinessGates: list[PodReadinessGate]
    resourceClaims: list[PodResourceClaim]
    resources: ResourceRequirements
    restartPolicy: str
    runtimeClassName: str
    schedulerName: str
    schedulingGates: list[PodSchedulingGate]
    securityContext: PodSecurityContext
    serviceAccount: str
    serviceAccountName: str
    setHostnameAsFQDN: bool
    shareProcessNamespace: bool
    subdomain: str
    terminationGracePeriodSeconds: int
    tolerations: list[Toleration]
    topologySpreadConstraints: list[TopologySpreadConstraint]
    volumes: list[Volume]

class PodStatus(TypedDict, total=False):
    conditions: list[PodCondition]
    containerStatuses: list[ContainerStatus]
    ephemeralContainerStatuses: list[ContainerStatus]
    extendedResourceClaimStatus: PodExtendedResourceClaimStatus
    hostIP: str
    hostIPs: list[HostIP]
    initContainerStatuses: list[ContainerStatus]
    message: str
    nominatedNodeName: str
    observedGeneration: int
    phase: str
    podIP: str
    podIPs: list[PodIP]
    qosClass: str
    reason: str
    resize: str
    resourceClaimStatuses: list[PodResourceClaimStatus]
    startTime: str

class PodTemplate(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        template: PodTemplateSpec = ...,
    ) -> None: ...
    @property
    def template(self) -> PodTemplateSpec: ...

class PodTemplateSpec(TypedDict, total=False):
    metadata: ObjectMeta
    spec: PodSpec

class PodsMetricSource(TypedDict, total=False):
    metric: MetricIdentifier
    target: MetricTarget

class PodsMetricStatus(TypedDict, total=False):
    current: MetricValueStatus
    metric: MetricIdentifier

class PolicyRule(TypedDict, total=False):
    apiGroups: list[str]
    nonResourceURLs: list[str]
    resourceNames: list[str]
    resources: list[str]
    verbs: list[str]

class PolicyRulesWithSubjects(TypedDict, total=False):
    nonResourceRules: list[NonResourcePolicyRule]
    resourceRules: list[ResourcePolicyRule]
    subjects: list[FlowcontrolSubject]

class PortStatus(TypedDict, total=False):
    error: str
    port: int
    protocol: str

class PortworxVolumeSource(TypedDict, total=False):
    fsType: str
    readOnly: bool
    volumeID: str

class PreferredSchedulingTerm(TypedDict, total=False):
    preference: NodeSelectorTerm
    weight: int

class PriorityClass(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        description: str = ...,
        globalDefault: bool = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        preemptionPolicy: str = ...,
        value: int = ...,
    ) -> None: ...
    @property
    def description(self) -> str | None: ...
    @property
    def global_default(self) -> bool | None: ...
    @property
    def preemption_policy(self) -> str | None: ...
    @property
    def value(self) -> int | None: ...

class PriorityLevelConfiguration(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: PriorityLevelConfigurationSpec = ...,
        status: PriorityLevelConfigurationStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> PriorityLevelConfigurationSpec: ...
    @property
    def status(self) -> PriorityLevelConfigurationStatus: ...

class PriorityLevelConfigurationCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class PriorityLevelConfigurationReference(TypedDict, total=False):
    name: str

class PriorityLevelConfigurationSpec(TypedDict, total=False):
    exempt: ExemptPriorityLevelConfiguration
    limited: LimitedPriorityLevelConfiguration
    type: str

class PriorityLevelConfigurationStatus(TypedDict, total=False):
    conditions: list[PriorityLevelConfigurationCondition]

class Probe(TypedDict, total=False):
    exec: ExecAction
    failureThreshold: int
    grpc: GRPCAction
    httpGet: HTTPGetAction
    initialDelaySeconds: int
    periodSeconds: int
    successThreshold: int
    tcpSocket: TCPSocketAction
    terminationGracePeriodSeconds: int
    timeoutSeconds: int

class ProjectedVolumeSource(TypedDict, total=False):
    defaultMode: int
    sources: list[VolumeProjection]

class QueuingConfiguration(TypedDict, total=False):
    handSize: int
    queueLengthLimit: int
    queues: int

class QuobyteVolumeSource(TypedDict, total=False):
    group: str
    readOnly: bool
    registry: str
    tenant: str
    user: str
    volume: str

class RBDPersistentVolumeSource(TypedDict, total=False):
    fsType: str
    image: str
    keyring: str
    monitors: list[str]
    pool: str
    readOnly: bool
    secretRef: SecretReference
    user: str

class RBDVolumeSource(TypedDict, total=False):
    fsType: str
    image: str
    keyring: str
    monitors: list[str]
    pool: str
    readOnly: bool
    secretRef: LocalObjectReference
    user: str

class ReplicaSet(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ReplicaSetSpec = ...,
        status: ReplicaSetStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ReplicaSetSpec: ...
    @property
    def status(self) -> ReplicaSetStatus: ...

class ReplicaSetCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class ReplicaSetSpec(TypedDict, total=False):
    minReadySeconds: int
    replicas: int
    selector: LabelSelector
    template: PodTemplateSpec

class ReplicaSetStatus(TypedDict, total=False):
    availableReplicas: int
    conditions: list[ReplicaSetCondition]
    fullyLabeledReplicas: int
    observedGeneration: int
    readyReplicas: int
    replicas: int
    terminatingReplicas: int

class ReplicationController(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ReplicationControllerSpec = ...,
        status: ReplicationControllerStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ReplicationControllerSpec: ...
    @property
    def status(self) -> ReplicationControllerStatus: ...

class ReplicationControllerCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class ReplicationControllerSpec(TypedDict, total=False):
    minReadySeconds: int
    replicas: int
    selector: Mapping[str, str]
    template: PodTemplateSpec

class ReplicationControllerStatus(TypedDict, total=False):
    availableReplicas: int
    conditions: list[ReplicationControllerCondition]
    fullyLabeledReplicas: int
    observedGeneration: int
    readyReplicas: int
    replicas: int

class ResourceAttributes(TypedDict, total=False):
    fieldSelector: FieldSelectorAttributes
    group: str
    labelSelector: LabelSelectorAttributes
    name: str
    namespace: str
    resource: str
    subresource: str
    verb: str
    version: str

class ResourceClaim(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ResourceClaimSpec = ...,
        status: ResourceClaimStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ResourceClaimSpec: ...
    @property
    def status(self) -> ResourceClaimStatus: ...

class ResourceClaimConsumerReference(TypedDict, total=False):
    apiGroup: str
    name: str
    resource: str
    uid: str

class ResourceClaimSpec(TypedDict, total=False):
    devices: DeviceClaim

class ResourceClaimStatus(TypedDict, total=False):
    allocation: AllocationResult
    devices: list[AllocatedDeviceStatus]
    reservedFor: list[ResourceClaimConsumerReference]

class ResourceClaimTemplate(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ResourceClaimTemplateSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> ResourceClaimTemplateSpec: ...

class ResourceClaimTemplateSpec(TypedDict, total=False):
    metadata: ObjectMeta
    spec: ResourceClaimSpec

class ResourceFieldSelector(TypedDict, total=False):
    containerName: str
    divisor: Quantity
    resource: str

class ResourceHealth(TypedDict, total=False):
    health: str
    resourceID: str

class ResourceMetricSource(TypedDict, total=False):
    name: str
    target: MetricTarget

class ResourceMetricStatus(TypedDict, total=False):
    current: MetricValueStatus
    name: str

class ResourcePolicyRule(TypedDict, total=False):
    apiGroups: list[str]
    clusterScope: bool
    namespaces: list[str]
    resources: list[str]
    verbs: list[str]

class ResourcePool(TypedDict, total=False):
    generation: int
    name: str
    resourceSliceCount: int

class ResourceQuota(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ResourceQuotaSpec = ...,
        status: ResourceQuotaStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ResourceQuotaSpec: ...
    @property
    def status(self) -> ResourceQuotaStatus: ...

class ResourceQuotaSpec(TypedDict, total=False):
    hard: Mapping[str, Quantity]
    scopeSelector: ScopeSelector
    scopes: list[str]

class ResourceQuotaStatus(TypedDict, total=False):
    hard: Mapping[str, Quantity]
    used: Mapping[str, Quantity]

class ResourceRequirements(TypedDict, total=False):
    claims: list[CoreResourceClaim]
    limits: Mapping[str, Quantity]
    requests: Mapping[str, Quantity]

class ResourceRule(TypedDict, total=False):
    apiGroups: list[str]
    resourceNames: list[str]
    resources: list[str]
    verbs: list[str]

class ResourceSlice(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ResourceSliceSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> ResourceSliceSpec: ...

class ResourceSliceSpec(TypedDict, total=False):
    allNodes: bool
    devices: list[Device]
    driver: str
    nodeName: str
    nodeSelector: NodeSelector
    perDeviceNodeSelection: bool
    pool: ResourcePool
    sharedCounters: list[CounterSet]

class ResourceStatus(TypedDict, total=False):
    name: str
    resources: list[ResourceHealth]

class Role(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        rules: list[PolicyRule] = ...,
    ) -> None: ...
    @property
    def rules(self) -> list[PolicyRule]: ...

class RoleBinding(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        roleRef: RoleRef = ...,
        subjects: list[Subject] = ...,
    ) -> None: ...
    @property
    def role_ref(self) -> RoleRef: ...
    @property
    def subjects(self) -> list[Subject]: ...

class RoleRef(TypedDict, total=False):
    apiGroup: str
    kind: str
    name: str

class RollingUpdateDaemonSet(TypedDict, total=False):
    maxSurge: int | str
    maxUnavailable: int | str

class RollingUpdateDeployment(TypedDict, total=False):
    maxSurge: int | str
    maxUnavailable: int | str

class RollingUpdateStatefulSetStrategy(TypedDict, total=False):
    maxUnavailable: int | str
    partition: int

class RuleWithOperations(TypedDict, total=False):
    apiGroups: list[str]
    apiVersions: list[str]
    operations: list[str]
    resources: list[str]
    scope: str

class RuntimeClass(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        handler: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        overhead: Overhead = ...,
        scheduling: Scheduling = ...,
    ) -> None: ...
    @property
    def handler(self) -> str | None: ...
    @property
    def overhead(self) -> Overhead: ...
    @property
    def scheduling(self) -> Scheduling: ...

class SELinuxOptions(TypedDict, total=False):
    level: str
    role: str
    type: str
    user: str

class ScaleIOPersistentVolumeSource(TypedDict, total=False):
    fsType: str
    gateway: str
    protectionDomain: str
    readOnly: bool
    secretRef: SecretReference
    sslEnabled: bool
    storageMode: str
    storagePool: str
    system: str
    volumeName: str

class ScaleIOVolumeSource(TypedDict, total=False):
    fsType: str
    gateway: str
    protectionDomain: str
    readOnly: bool
    secretRef: LocalObjectReference
    sslEnabled: bool
    storageMode: str
    storagePool: str
    system: str
    volumeName: str

class Scheduling(TypedDict, total=False):
    nodeSelector: Mapping[str, str]
    tolerations: list[Toleration]

class ScopeSelector(TypedDict, total=False):
    matchExpressions: list[ScopedResourceSelectorRequirement]

class ScopedResourceSelectorRequirement(TypedDict, total=False):
    operator: str
    scopeName: str
    values: list[str]

class SeccompProfile(TypedDict, total=False):
    localhostProfile: str
    type: str

class Secret(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        data: Mapping[str, str] = ...,
        immutable: bool = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        stringData: Mapping[str, str] = ...,
        type: str = ...,
    ) -> None: ...
    @property
    def data(self) -> Mapping[str, str]: ...
    @property
    def immutable(self) -> bool | None: ...
    @property
    def string_data(self) -> Mapping[str, str]: ...
    @property
    def type(self) -> str | None: ...

class SecretEnvSource(TypedDict, total=False):
    name: str
    optional: bool

class SecretKeySelector(TypedDict, total=False):
    key: str
    name: str
    optional: bool

class SecretProjection(TypedDict, total=False):
    items: list[KeyToPath]
    name: str
    optional: bool

class SecretReference(TypedDict, total=False):
    name: str
    namespace: str

class SecretVolumeSource(TypedDict, total=False):
    defaultMode: int
    items: list[KeyToPath]
    optional: bool
    secretName: str

class SecurityContext(TypedDict, total=False):
    allowPrivilegeEscalation: bool
    appArmorProfile: AppArmorProfile
    capabilities: Capabilities
    privileged: bool
    procMount: str
    readOnlyRootFilesystem: bool
    runAsGroup: int
    runAsNonRoot: bool
    runAsUser: int
    seLinuxOptions: SELinuxOptions
    seccompProfile: SeccompProfile
    windowsOptions: WindowsSecurityContextOptions

class SelectableField(TypedDict, total=False):
    jsonPath: str

class SelfSubjectAccessReview(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: SelfSubjectAccessReviewSpec = ...,
        status: SubjectAccessReviewStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> SelfSubjectAccessReviewSpec: ...
    @property
    def status(self) -> SubjectAccessReviewStatus: ...

class SelfSubjectAccessReviewSpec(TypedDict, total=False):
    nonResourceAttributes: NonResourceAttributes
    resourceAttributes: ResourceAttributes

class SelfSubjectReview(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        status: SelfSubjectReviewStatus = ...,
    ) -> None: ...
    @property
    def status(self) -> SelfSubjectReviewStatus: ...

class SelfSubjectReviewStatus(TypedDict, total=False):
    userInfo: UserInfo

class SelfSubjectRulesReview(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: SelfSubjectRulesReviewSpec = ...,
        status: SubjectRulesReviewStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> SelfSubjectRulesReviewSpec: ...
    @property
    def status(self) -> SubjectRulesReviewStatus: ...

class SelfSubjectRulesReviewSpec(TypedDict, total=False):
    namespace: str

class Service(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ServiceSpec = ...,
        status: ServiceStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ServiceSpec: ...
    @property
    def status(self) -> ServiceStatus: ...

class ServiceAccount(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        automountServiceAccountToken: bool = ...,
        imagePullSecrets: list[LocalObjectReference] = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        secrets: list[ObjectReference] = ...,
    ) -> None: ...
    @property
    def automount_service_account_token(self) -> bool | None: ...
    @property
    def image_pull_secrets(self) -> list[LocalObjectReference]: ...
    @property
    def secrets(self) -> list[ObjectReference]: ...

class ServiceAccountSubject(TypedDict, total=False):
    name: str
    namespace: str

class ServiceAccountTokenProjection(TypedDict, total=False):
    audience: str
    expirationSeconds: int
    path: str

class ServiceBackendPort(TypedDict, total=False):
    name: str
    number: int

class ServiceCIDR(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ServiceCIDRSpec = ...,
        status: ServiceCIDRStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ServiceCIDRSpec: ...
    @property
    def status(self) -> ServiceCIDRStatus: ...

class ServiceCIDRSpec(TypedDict, total=False):
    cidrs: list[str]

class ServiceCIDRStatus(TypedDict, total=False):
    conditions: list[Condition]

class ServicePort(TypedDict, total=False):
    appProtocol: str
    name: str
    nodePort: int
    port: int
    protocol: str
    targetPort: int | str

class ServiceSpec(TypedDict, total=False):
    allocateLoadBalancerNodePorts: bool
    clusterIP: str
    clusterIPs: list[str]
    externalIPs: list[str]
    externalName: str
    externalTrafficPolicy: str
    healthCheckNodePort: int
    internalTrafficPolicy: str
    ipFamilies: list[str]
    ipFamilyPolicy: str
    loadBalancerClass: str
    loadBalancerIP: str
    loadBalancerSourceRanges: list[str]
    ports: list[ServicePort]
    publishNotReadyAddresses: bool
    selector: Mapping[str, str]
    sessionAffinity: str
    sessionAffinityConfig: SessionAffinityConfig
    trafficDistribution: str
    type: str

class ServiceStatus(TypedDict, total=False):
    conditions: list[Condition]
    loadBalancer: LoadBalancerStatus

class SessionAffinityConfig(TypedDict, total=False):
    clientIP: ClientIPConfig

class SleepAction(TypedDict, total=False):
    seconds: int

class StatefulSet(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: StatefulSetSpec = ...,
        status: StatefulSetStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> StatefulSetSpec: ...
    @property
    def status(self) -> StatefulSetStatus: ...

class StatefulSetCondition(TypedDict, total=False):
    lastTransitionTime: str
    message: str
    reason: str
    status: str
    type: str

class StatefulSetOrdinals(TypedDict, total=False):
    start: int

class StatefulSetPersistentVolumeClaimRetentionPolicy(TypedDict, total=False):
    whenDeleted: str
    whenScaled: str

class StatefulSetSpec(TypedDict, total=False):
    minReadySeconds: int
    ordinals: StatefulSetOrdinals
    persistentVolumeClaimRetentionPolicy: StatefulSetPersistentVolumeClaimRetentionPolicy
    podManagementPolicy: str
    replicas: int
    revisionHistoryLimit: int
    selector: LabelSelector
    serviceName: str
    template: PodTemplateSpec
    updateStrategy: StatefulSetUpdateStrategy
    volumeClaimTemplates: list[PersistentVolumeClaimDict]

class StatefulSetStatus(TypedDict, total=False):
    availableReplicas: int
    collisionCount: int
    conditions: list[StatefulSetCondition]
    currentReplicas: int
    currentRevision: str
    observedGeneration: int
    readyReplicas: int
    replicas: int
    updateRevision: str
    updatedReplicas: int

class StatefulSetUpdateStrategy(TypedDict, total=False):
    rollingUpdate: RollingUpdateStatefulSetStrategy
    type: str

class StorageClass(View, version="v1"):
    def __init__(
        self,
        *,
        allowVolumeExpansion: bool = ...,
        allowedTopologies: list[TopologySelectorTerm] = ...,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        mountOptions: list[str] = ...,
        parameters: Mapping[str, str] = ...,
        provisioner: str = ...,
        reclaimPolicy: str = ...,
        volumeBindingMode: str = ...,
    ) -> None: ...
    @property
    def allow_volume_expansion(self) -> bool | None: ...
    @property
    def allowed_topologies(self) -> list[TopologySelectorTerm]: ...
    @property
    def mount_options(self) -> list[str]: ...
    @property
    def parameters(self) -> Mapping[str, str]: ...
    @property
    def provisioner(self) -> str | None: ...
    @property
    def reclaim_policy(self) -> str | None: ...
    @property
    def volume_binding_mode(self) -> str | None: ...

class StorageOSPersistentVolumeSource(TypedDict, total=False):
    fsType: str
    readOnly: bool
    secretRef: ObjectReference
    volumeName: str
    volumeNamespace: str

class StorageOSVolumeSource(TypedDict, total=False):
    fsType: str
    readOnly: bool
    secretRef: LocalObjectReference
    volumeName: str
    volumeNamespace: str

class Subject(TypedDict, total=False):
    apiGroup: str
    kind: str
    name: str
    namespace: str

class SubjectAccessReview(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: SubjectAccessReviewSpec = ...,
        status: SubjectAccessReviewStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> SubjectAccessReviewSpec: ...
    @property
    def status(self) -> SubjectAccessReviewStatus: ...

class SubjectAccessReviewSpec(TypedDict, total=False):
    extra: Mapping[str, list[str]]
    groups: list[str]
    nonResourceAttributes: NonResourceAttributes
    resourceAttributes: ResourceAttributes
    uid: str
    user: str

class SubjectAccessReviewStatus(TypedDict, total=False):
    allowed: bool
    denied: bool
    evaluationError: str
    reason: str

class SubjectRulesReviewStatus(TypedDict, total=False):
    evaluationError: str
    incomplete: bool
    nonResourceRules: list[NonResourceRule]
    resourceRules: list[ResourceRule]

class SuccessPolicy(TypedDict, total=False):
    rules: list[SuccessPolicyRule]

class SuccessPolicyRule(TypedDict, total=False):
    succeededCount: int
    succeededIndexes: str

class Sysctl(TypedDict, total=False):
    name: str
    value: str

class TCPSocketAction(TypedDict, total=False):
    host: str
    port: int | str

class Taint(TypedDict, total=False):
    effect: str
    key: str
    timeAdded: str
    value: str

class TokenRequest(TypedDict, total=False):
    audience: str
    expirationSeconds: int

class TokenReview(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: TokenReviewSpec = ...,
        status: TokenReviewStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> TokenReviewSpec: ...
    @property
    def status(self) -> TokenReviewStatus: ...

class TokenReviewSpec(TypedDict, total=False):
    audiences: list[str]
    token: str

class TokenReviewStatus(TypedDict, total=False):
    audiences: list[str]
    authenticated: bool
    error: str
    user: UserInfo

class Toleration(TypedDict, total=False):
    effect: str
    key: str
    operator: str
    tolerationSeconds: int
    value: str

class TopologySelectorLabelRequirement(TypedDict, total=False):
    key: str
    values: list[str]

class TopologySelectorTerm(TypedDict, total=False):
    matchLabelExpressions: list[TopologySelectorLabelRequirement]

class TopologySpreadConstraint(TypedDict, total=False):
    labelSelector: LabelSelector
    matchLabelKeys: list[str]
    maxSkew: int
    minDomains: int
    nodeAffinityPolicy: str
    nodeTaintsPolicy: str
    topologyKey: str
    whenUnsatisfiable: str

class TypeChecking(TypedDict, total=False):
    expressionWarnings: list[ExpressionWarning]

class TypedLocalObjectReference(TypedDict, total=False):
    apiGroup: str
    kind: str
    name: str

class TypedObjectReference(TypedDict, total=False):
    apiGroup: str
    kind: str
    name: str
    namespace: str

class UncountedTerminatedPods(TypedDict, total=False):
    failed: list[str]
    succeeded: list[str]

class UserInfo(TypedDict, total=False):
    extra: Mapping[str, list[str]]
    groups: list[str]
    uid: str
    username: str

class UserSubject(TypedDict, total=False):
    name: str

class ValidatingAdmissionPolicy(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ValidatingAdmissionPolicySpec = ...,
        status: ValidatingAdmissionPolicyStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> ValidatingAdmissionPolicySpec: ...
    @property
    def status(self) -> ValidatingAdmissionPolicyStatus: ...

class ValidatingAdmissionPolicyBinding(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: ValidatingAdmissionPolicyBindingSpec = ...,
    ) -> None: ...
    @property
    def spec(self) -> ValidatingAdmissionPolicyBindingSpec: ...

class ValidatingAdmissionPolicyBindingSpec(TypedDict, total=False):
    matchResources: MatchResources
    paramRef: ParamRef
    policyName: str
    validationActions: list[str]

class ValidatingAdmissionPolicySpec(TypedDict, total=False):
    auditAnnotations: list[AuditAnnotation]
    failurePolicy: str
    matchConditions: list[MatchCondition]
    matchConstraints: MatchResources
    paramKind: ParamKind
    validations: list[Validation]
    variables: list[Variable]

class ValidatingAdmissionPolicyStatus(TypedDict, total=False):
    conditions: list[Condition]
    observedGeneration: int
    typeChecking: TypeChecking

class ValidatingWebhook(TypedDict, total=False):
    admissionReviewVersions: list[str]
    clientConfig: AdmissionregistrationWebhookClientConfig
    failurePolicy: str
    matchConditions: list[MatchCondition]
    matchPolicy: str
    name: str
    namespaceSelector: LabelSelector
    objectSelector: LabelSelector
    rules: list[RuleWithOperations]
    sideEffects: str
    timeoutSeconds: int

class ValidatingWebhookConfiguration(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        webhooks: list[ValidatingWebhook] = ...,
    ) -> None: ...
    @property
    def webhooks(self) -> list[ValidatingWebhook]: ...

class Validation(TypedDict, total=False):
    expression: str
    message: str
    messageExpression: str
    reason: str

class ValidationRule(TypedDict, total=False):
    fieldPath: str
    message: str
    messageExpression: str
    optionalOldSelf: bool
    reason: str
    rule: str

class Variable(TypedDict, total=False):
    expression: str
    name: str

class Volume(TypedDict, total=False):
    awsElasticBlockStore: AWSElasticBlockStoreVolumeSource
    azureDisk: AzureDiskVolumeSource
    azureFile: AzureFileVolumeSource
    cephfs: CephFSVolumeSource
    cinder: CinderVolumeSource
    configMap: ConfigMapVolumeSource
    csi: CSIVolumeSource
    downwardAPI: DownwardAPIVolumeSource
    emptyDir: EmptyDirVolumeSource
    ephemeral: EphemeralVolumeSource
    fc: FCVolumeSource
    flexVolume: FlexVolumeSource
    flocker: FlockerVolumeSource
    gcePersistentDisk: GCEPersistentDiskVolumeSource
    gitRepo: GitRepoVolumeSource
    glusterfs: GlusterfsVolumeSource
    hostPath: HostPathVolumeSource
    image: ImageVolumeSource
    iscsi: ISCSIVolumeSource
    name: str
    nfs: NFSVolumeSource
    persistentVolumeClaim: PersistentVolumeClaimVolumeSource
    photonPersistentDisk: PhotonPersistentDiskVolumeSource
    portworxVolume: PortworxVolumeSource
    projected: ProjectedVolumeSource
    quobyte: QuobyteVolumeSource
    rbd: RBDVolumeSource
    scaleIO: ScaleIOVolumeSource
    secret: SecretVolumeSource
    storageos: StorageOSVolumeSource
    vsphereVolume: VsphereVirtualDiskVolumeSource

class VolumeAttachment(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        spec: VolumeAttachmentSpec = ...,
        status: VolumeAttachmentStatus = ...,
    ) -> None: ...
    @property
    def spec(self) -> VolumeAttachmentSpec: ...
    @property
    def status(self) -> VolumeAttachmentStatus: ...

class VolumeAttachmentSource(TypedDict, total=False):
    inlineVolumeSpec: PersistentVolumeSpec
    persistentVolumeName: str

class VolumeAttachmentSpec(TypedDict, total=False):
    attacher: str
    nodeName: str
    source: VolumeAttachmentSource

class VolumeAttachmentStatus(TypedDict, total=False):
    attachError: VolumeError
    attached: bool
    attachmentMetadata: Mapping[str, str]
    detachError: VolumeError

class VolumeAttributesClass(View, version="v1"):
    def __init__(
        self,
        *,
        apiVersion: str = ...,
        driverName: str = ...,
        kind: str = ...,
        metadata: ObjectMeta = ...,
        parameters: Mapping[str, str] = ...,
    ) -> None: ...
    @property
    def driver_name(self) -> str | None: ...
    @property
    def parameters(self) -> Mapping[str, str]: ...

class VolumeDevice(TypedDict, total=False):
    devicePath: str
    name: str

class VolumeError(TypedDict, total=False):
    errorCode: int
    message: str
    time: str

class VolumeMount(TypedDict, total=False):
    mountPath: str
    mountPropagation: str
    name: str
    readOnly: bool
    recursiveReadOnly: str
    subPath: str
    subPathExpr: str

class VolumeMountStatus(TypedDict, total=False):
    mountPath: str
    name: str
    readOnly: bool
    recursiveReadOnly: str

class VolumeNodeAffinity(TypedDict, total=False):
    required: NodeSelector

class VolumeNodeResources(TypedDict, total=False):
    count: int

class VolumeProjection(TypedDict, total=False):
    clusterTrustBundle: ClusterTrustBundleProjection
    configMap: ConfigMapProjection
    downwardAPI: DownwardAPIProjection
    podCertificate: PodCertificateProjection
    secret: SecretProjection
    serviceAccountToken: ServiceAccountTokenProjection

class VolumeResourceRequirements(TypedDict, total=False):
    limits: Mapping[str, Quantity]
    requests: Mapping[str, Quantity]

class VsphereVirtualDiskVolumeSource(TypedDict, total=False):
    fsType: str
    storagePolicyID: str
    storagePolicyName: str
    volumePath: str

class WebhookConversion(TypedDict, total=False):
    clientConfig: ApiextensionsWebhookClientConfig
    conversionReviewVersions: list[str]

class WeightedPodAffinityTerm(TypedDict, total=False):
    podAffinityTerm: PodAffinityTerm
    weight: int

class WindowsSecurityContextOptions(TypedDict, total=False):
    gmsaCredentialSpec: str
    gmsaCredentialSpecName: str
    hostProcess: bool
    runAsUserName: str

class PersistentVolumeClaimDict(TypedDict, total=False):
    apiVersion: str
    kind: str
    metadata: ObjectMeta
    spec: PersistentVolumeClaimSpec
    status: PersistentVolumeClaimStatus
