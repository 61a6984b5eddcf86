manifests: [site.yaml]
vars:
  title: A small site
  colour: teal
