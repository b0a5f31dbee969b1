# A Synthesizer that greets whoever its input names. See docs/eno.md.
apiVersion: eno.azure.io/v1
kind: Synthesizer
metadata:
  name: greeter
spec:
  image: debian:stable-slim
  refs:
    - key: audience
      resource: {version: v1, kind: ConfigMap}
  command:
    - sh
    - -c
    - |
      who=`sed -n 's/.*"data":{"who":"\([^"]*\)".*/\1/p'`
      cat <<END
      {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [{
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {
          "name": "greeting", "namespace": "$COMPOSITION_NAMESPACE",
          "annotations": {"eno.azure.io/reconcile-interval": "10s"}
        },
        "data": {"text": "Hello, $who!"}
      }]}
      END
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: audience
  namespace: default
data:
  who: world
---
apiVersion: eno.azure.io/v1
kind: Composition
metadata:
  name: hello
  namespace: default
spec:
  synthesizer:
    name: greeter
  bindings:
    - key: audience
      resource: {name: audience, namespace: default}
