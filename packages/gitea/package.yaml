# Generated, so change the hints. A file that is edited is left alone. 4d07b1b3c949
name: gitea
version: "0.1.0"
description: "Organisations, repositories, teams, users and their settings in Gitea."
