admits: [Pod, Container]
