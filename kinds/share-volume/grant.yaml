lowersTo: [Volume]
