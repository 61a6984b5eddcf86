# Replaces one RRset, and keeps its comments. With no records, that deletes it.
primitive:
  name: powerdns-replace
  parameters:
    zone: { type: string, required: true }
    name: { type: string, required: true }
    type: { type: string, required: true }
    ttl: { type: integer, required: true }
    records: { type: list, required: true }
  steps:
    - powerdns-get-zone: { name: "${param.zone}", result: zone }
    - assert: { condition: "${result.zone} != null", message: "there is no zone ${param.zone}" }
    - assert:
        condition: "not ${result.zone.kind} in ['Slave', 'Consumer']"
        message: "the records of ${param.zone} come from its primary"
    - assert:
        condition: "${result.zone.kind} != 'Master' or ${result.zone.soa_edit_api} != ''"
        message: "${param.zone} would keep its serial, so no secondary would follow; set its `soa_edit_api`"
    - json-extract: { for-each: "${param.records}", input: { content: "${item}", disabled: false }, path: "$", result: records }
    - rest-call:
        method: PATCH
        url: "/zones/${param.zone | replace('/', '=2F')}"
        body:
          rrsets:
            - changetype: REPLACE
              name: "${param.name}"
              type: "${param.type}"
              ttl: "${param.ttl}"
              records: "${result.records | map(attribute='value') | list}"
