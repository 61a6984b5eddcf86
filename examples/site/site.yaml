apiVersion: core.delonix.io/v1alpha1
kind: Stack
metadata:
  name: site
  labels: { app: site }
spec:
  volumes:
    - name: uploads
      spec:
        path: out/uploads
        quota: 100M

  directories:
    - name: public
      spec:
        path: out/public
        mode: "0755"
    - name: assets
      spec:
        path: ${ref.Directory/public.path}/assets

  files:
    - name: style
      spec:
        path: ${ref.Directory/assets.path}/style.css
        content: |
          h1 { color: ${var.colour}; }

    # The link holds the style sheet's digest, so browsers fetch it again when it changes.
    - name: index
      spec:
        path: ${ref.Directory/public.path}/index.html
        content: |
          <!doctype html>
          <title>${var.title}</title>
          <link rel="stylesheet" href="assets/style.css?v=${ref.File/style.digest}">
          <h1>${var.title}</h1>

    - name: config
      spec:
        path: out/server.conf
        mode: "0600"
        content: |
          root ${ref.Directory/public.path}
          uploads ${ref.Volume/uploads.path}
