lowersTo: [Container, Pod, VirtualMachine]
