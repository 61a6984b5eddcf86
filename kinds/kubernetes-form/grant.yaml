lowersTo: [Pod, Deployment, Job, Service, ConfigMap, Secret, Volume, Network, IPPool]
