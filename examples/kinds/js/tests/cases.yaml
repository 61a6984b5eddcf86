tests:
  - name: adds the block after the lines of others
    spec: { path: hosts, text: 10.0.0.2 db }
    given: { files: { hosts: "127.0.0.1 café" } }
    action: provision
    assert:
      provision: success
      files: { hosts: "127.0.0.1 café\n# BEGIN delonix\n10.0.0.2 db\n# END delonix\n" }

  - name: changes the block where it is
    spec: { path: hosts, text: new }
    given: { files: { hosts: "a\n# BEGIN delonix\nold\n# END delonix\nb\n" } }
    action: provision
    assert: { provision: success, files: { hosts: "a\n# BEGIN delonix\nnew\n# END delonix\nb\n" } }

  - name: removes only the block
    spec: { path: hosts, text: x }
    given: { files: { hosts: "a\n# BEGIN delonix\nx\n# END delonix\nb\n" } }
    action: deprovision
    assert: { actual-state: ABSENT, files: { hosts: "a\nb\n" } }

  - name: leaves a block that has lost its end
    spec: { path: hosts, text: x }
    given: { files: { hosts: "# BEGIN delonix\nb\n" } }
    action: provision
    assert: { provision: failed, error-matches: not one pair, files: { hosts: "# BEGIN delonix\nb\n" } }

  - name: refuses text that would end the block
    spec: { path: hosts, text: "a\n# END delonix\nb" }
    action: provision
    assert: { provision: failed, error-matches: holds a marker line, files: { hosts: null } }
