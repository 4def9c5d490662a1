runtime: python
version: 0.2.0
description: Rules for what ranchstack deploys
