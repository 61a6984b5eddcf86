stack: vm

machines:
  web1:
    ssh: debian@${ref.VirtualMachine/web1.address}
    hostKey: ${ref.VirtualMachine/web1.hostKey}
    sudo: true

grants:
  Package:
    packages: { names: [nginx] }
  Unit:
    units: { names: [nginx.service] }
