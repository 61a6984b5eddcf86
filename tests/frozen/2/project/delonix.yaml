stack: frozen
manifests: [site.yaml]
# It seals nothing but this fixture.
stateKey: { file: state.key }
