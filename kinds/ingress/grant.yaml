lowersTo: [HTTPRoute]
