apiVersion: rescind.dev/v1alpha1
kind: RevocationPolicy
metadata: {name: default}
---
apiVersion: rescind.dev/v1alpha1
kind: LicenseTier
metadata: {name: public-domain}
spec:
  licenses: [CC0-1.0, CC-PDDC, CC-PDM-1.0, PDDL-1.0, Unlicense, LicenseRef-PublicDomain]
  allows: [weights, adapter, datastore]
---
apiVersion: rescind.dev/v1alpha1
kind: LicenseTier
metadata: {name: permissive-software}
spec:
  licenses: [MIT, MIT-0, Apache-2.0, 0BSD, BSD-2-Clause, BSD-3-Clause, ISC]
  allows: [weights, adapter, datastore]
---
apiVersion: rescind.dev/v1alpha1
kind: LicenseTier
metadata: {name: attribution}
spec:
  licenses:
    - CC-BY-1.0
    - CC-BY-2.0
    - CC-BY-2.5
    - CC-BY-3.0
    - CC-BY-4.0
    - CC-BY-SA-1.0
    - CC-BY-SA-2.0
    - CC-BY-SA-2.5
    - CC-BY-SA-3.0
    - CC-BY-SA-4.0
    - ODC-By-1.0
  allows: [weights, adapter, datastore]
  attribution: true
---
apiVersion: rescind.dev/v1alpha1
kind: LicenseTier
metadata: {name: owned}
spec:
  licenses: [LicenseRef-Owned]
  allows: [adapter, datastore]
  ownerOnly: true
---
apiVersion: rescind.dev/v1alpha1
kind: LicenseTier
metadata: {name: high-risk}
spec:
  allows: [datastore]
