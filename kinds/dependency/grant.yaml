lowersTo: [NetworkPolicy]
