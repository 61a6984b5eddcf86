lowersTo: ["*"]
