apiVersion: v2
name: rescind
description: Serve language models from content that can be revoked, with a signed receipt.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
annotations:
  # The release of Ray in the serving image.
  rayVersion: 2.61.0
