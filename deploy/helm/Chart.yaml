# Written by `trimtab manifests --helm`, which overwrites any edit.
apiVersion: v2
name: trimtab
description: Trimtab, running codeflare, eno, flyte, jobset, ray
type: application
version: '0.2.0'
appVersion: '0.2.0'
kubeVersion: '>=1.29.0-0'
