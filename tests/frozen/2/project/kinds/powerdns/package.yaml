# Generated, so change the hints. A file that is edited is left alone. a0a695090800
name: powerdns
version: "0.1.0"
description: "Zones, records and keys of a PowerDNS Authoritative server."
