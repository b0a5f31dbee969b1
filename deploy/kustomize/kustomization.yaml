# Beside this file, and again after each upgrade or change of settings:
#   trimtab manifests --controllers jobset --image trimtab --no-crds > manifests.yaml
# Do not set `namespace` or `namePrefix` here. The roles look objects up by name, so use Trimtab's
# own settings `namespace` and `installation`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manifests.yaml
images:
  - name: trimtab
    newName: registry.example/trimtab
    newTag: 0.2.0
