# Its stock settings listen on every interface. The ports come from the environment.
basic:
  ip: 127.0.0.1
  restIp: 127.0.0.1
  logLevel: warn
  consoleLog: true
  fileLog: false
  pprof: false
  prometheus: false
  rulePatrolInterval: 10s
source:
  httpServerIp: 127.0.0.1
store:
  type: sqlite
  extStateType: sqlite
