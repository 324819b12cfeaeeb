apiVersion: 1
providers:
  - name: copmht
    folder: copmht
    type: file
    options: { path: /etc/grafana/dashboards }
