admits: [Pod, Container, Deployment, Job]
