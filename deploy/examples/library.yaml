apiVersion: rescind.dev/v1alpha1
kind: Tenant
metadata: {name: acme}
---
apiVersion: rescind.dev/v1alpha1
kind: Datastore
metadata: {name: library}
spec: {readers: [acme]}
---
apiVersion: rescind.dev/v1alpha1
kind: Source
metadata: {name: northwind}
spec:
  datastore: library
  license: LicenseRef-Northwind-2027
  acquisition: {basis: License, reference: contract 2027-014}
---
apiVersion: rescind.dev/v1alpha1
kind: Source
metadata: {name: harbour}
spec:
  datastore: library
  license: CC0-1.0
---
# Small enough for a CPU. It is often wrong, and was not trained on licence-clean data.
apiVersion: rescind.dev/v1alpha1
kind: Model
metadata: {name: assistant}
spec:
  base: HuggingFaceTB/SmolLM2-135M-Instruct
  datastores: [library]
