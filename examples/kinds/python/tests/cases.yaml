tests:
  - name: keeps the keys of others
    spec: { path: app.json, settings: { theme: dark } }
    given: { files: { app.json: '{"font": "Café"}' } }
    action: provision
    assert:
      provision: success
      files: { app.json: "{\n  \"font\": \"Café\",\n  \"theme\": \"dark\"\n}\n" }

  - name: takes away a key that was dropped
    spec: { path: app.json, settings: { theme: dark } }
    given: { applied: { path: app.json, settings: { theme: light, a/b~c: 1 } } }
    action: provision
    assert: { provision: success, files: { app.json: "{\n  \"theme\": \"dark\"\n}\n" } }

  - name: notices a changed value
    spec: { path: app.json, settings: { theme: dark } }
    given: { files: { app.json: '{"theme": "light"}' } }
    action: actual-state
    assert: { actual-state: DRIFTED }

  - name: removes only its own keys
    spec: { path: app.json, settings: { theme: dark } }
    given: { files: { app.json: '{"theme": "dark", "size": 9}' } }
    action: deprovision
    assert: { actual-state: ABSENT, files: { app.json: "{\n  \"size\": 9\n}\n" } }

  - name: leaves a file that is not JSON
    spec: { path: app.json, settings: { theme: dark } }
    given: { files: { app.json: "// a comment" } }
    action: provision
    assert: { provision: failed, error-matches: is not JSON, files: { app.json: "// a comment" } }
