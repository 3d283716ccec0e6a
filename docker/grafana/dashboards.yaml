apiVersion: 1
providers:
  - name: Moodwire
    type: file
    options: {path: /etc/moodwire/dashboards}
