# For deploy/values-production.yaml: two replicas of two GPUs each, and up to four under load.
apiVersion: rescind.dev/v1alpha1
kind: Model
metadata: {name: large}
spec:
  base: Qwen/Qwen2.5-32B-Instruct
  datastores: [library]
  replicas: 2
  autoscaling: {maxReplicas: 4, targetRequests: 32}
  engine:
    tensorParallel: 2
    quantization: fp8
    contextTokens: 16384
    arguments: {gpuMemoryUtilization: 0.9, maxNumSeqs: 128}
