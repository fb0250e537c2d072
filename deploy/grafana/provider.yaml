apiVersion: 1
providers:
  - name: reelwatch
    type: file
    options:
      path: /etc/grafana/dashboards
