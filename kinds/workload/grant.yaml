lowersTo: [Container, Pod]
