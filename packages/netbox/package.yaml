# Generated, so change the hints. A file that is edited is left alone. f4179026b87f
name: netbox
version: "0.1.0"
description: "Sites, racks, devices, addresses, virtual machines and circuits in NetBox."
