# A tag such as v0.1.0 builds the two images and the chart, and pushes them to the registry that the repository's
# variable REGISTRY names (host/path), with its secrets REGISTRY_USER and REGISTRY_PASSWORD.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  REGISTRY: ${{ vars.REGISTRY }}
  REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
  REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
jobs:
  images:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        image: [operator, serving]
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the chart's version
        run: 'grep -qx "appVersion: ${GITHUB_REF_NAME#v}" charts/rescind/Chart.yaml'
      - name: Make room for CUDA
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc /opt/hostedtoolcache
      - name: Build and push
        env:
          IMAGE: ${{ matrix.image }}
        run: |
          tag="$REGISTRY/rescind-$IMAGE:${GITHUB_REF_NAME#v}"
          docker build --target "$IMAGE" --tag "$tag" .
          docker run --rm "$tag" rescind --version
          docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker push "$tag"
  chart:
    needs: images
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Package and push, with those images as its default
        run: |
          sed -i "s|^  prefix: \"\"|  prefix: \"$REGISTRY/\"|" charts/rescind/values.yaml
          helm package charts/rescind
          helm registry login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          helm push rescind-*.tgz "oci://$REGISTRY"
