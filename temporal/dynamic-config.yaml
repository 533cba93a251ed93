# The embedded server's settings; src/runtime/server/server.ts gives the reasons. A wrong key is ignored silently.
history.transferProcessorMaxPollRPS: [{ value: 1000 }]
history.timerProcessorMaxPollRPS: [{ value: 1000 }]
history.timerProcessorMaxTimeShift: [{ value: 10ms }]
history.workflowIdReuseMinimalInterval: [{ value: 0s }]
system.enableActivityEagerExecution: [{ value: true }]
history.defaultWorkflowTaskTimeout: [{ value: 5s }]
frontend.enableServerVersionCheck: [{ value: false }]
frontend.httpAllowedHosts: [{ value: [none.invalid] }]
