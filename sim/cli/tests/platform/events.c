/* Events, callbacks, threads and processes. The expected values are worked out by hand. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static cl_kernel kernel;
static sem_t called;
static int result, seen;

static cl_int status_of(cl_event event) {
  cl_int status;
  OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  return status;
}

static void note_result(cl_event event, cl_int status, void *data) {
  GIVES(status, status_of(event));
  seen = status ? status : result;
  OK(clReleaseEvent(event));
  sem_post(&called);
}

static void *open_gate(void *gate) {
  usleep(20000);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  return NULL;
}

static void open_on_completion(cl_event event, cl_int status, void *gate) { open_gate(gate); }

static void gates(void) {
  cl_mem buffer = ramp(4);
  cl_event gate = MADE(clCreateUserEvent(context, &code)), read;
  int late = 0;
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &late, 1, &gate, NULL));
  launch(kernel, buffer, 4);
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &result, 0, NULL, &read));
  OK(clSetEventCallback(read, CL_COMPLETE, note_result, NULL));
  GIVES(CL_QUEUED, status_of(read));
  late = 5;
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  /* The program makes no call while it waits. */
  sem_wait(&called);
  GIVES(16, seen);

  pthread_t opener;
  gate = MADE(clCreateUserEvent(context, &code));
  OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  launch(kernel, buffer, 4);
  pthread_create(&opener, NULL, open_gate, gate);
  GIVES(49, value_at(buffer, 0));
  pthread_join(opener, NULL);

  gate = MADE(clCreateUserEvent(context, &code));
  OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 4, 4, &result, 0, NULL, &read));
  OK(clSetEventCallback(read, CL_COMPLETE, open_on_completion, gate));
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &result, 1, &gate, NULL));
  GIVES(13, value_at(buffer, 0));
}

static void out_of_order(void) {
  cl_command_queue any = MADE(clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &code));
  cl_mem buffer = ramp(4);
  cl_event gate = MADE(clCreateUserEvent(context, &code)), fill, last;
  ARG(kernel, 0, buffer);
  OK(clEnqueueNDRangeKernel(any, kernel, 1, NULL, SIZES(4), NULL, 1, &gate, NULL));
  /* This overtakes the launch, and the barrier keeps the next one from doing so. */
  OK(clEnqueueFillBuffer(any, buffer, (int[]){2}, 4, 0, 16, 0, NULL, &fill));
  OK(clEnqueueBarrierWithWaitList(any, 0, NULL, NULL));
  OK(clEnqueueCopyBuffer(any, buffer, buffer, 0, 12, 4, 0, NULL, &last));
  OK(clWaitForEvents(1, &fill));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  while (status_of(last) != CL_COMPLETE) {}
  GIVES(7, value_at(buffer, 3));
}

static void *work_apart(void *own_kernel) {
  cl_command_queue own = MADE(clCreateCommandQueue(context, device, 0, &code));
  cl_mem buffer = ramp(8);
  int value;
  ARG(own_kernel, 0, buffer);
  for (int i = 0; i < 3; i++) OK(clEnqueueNDRangeKernel(own, own_kernel, 1, NULL, SIZES(8), NULL, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(own, buffer, CL_TRUE, 8, 4, &value, 0, NULL, NULL));
  GIVES(67, value);
  return NULL;
}

static void threads_and_a_child(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work_apart, MADE(clCloneKernel(kernel, &code)));
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  int status;
  if (fork() == 0) {
    connect_to_device();
    work_apart(step());
    exit(0);
  }
  wait(&status);
  GIVES(0, status);
}

static void failure(void) {
  cl_mem buffer = ramp(4);
  cl_event gate = MADE(clCreateUserEvent(context, &code)), fill;
  OK(clEnqueueFillBuffer(queue, buffer, (int[]){9}, 4, 0, 16, 1, &gate, &fill));
  OK(clRetainEvent(fill));
  OK(clSetEventCallback(fill, CL_COMPLETE, note_result, NULL));
  OK(clSetUserEventStatus(gate, -77));
  GIVES(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
  GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &fill));
  sem_wait(&called);
  GIVES(1, seen < 0);
  GIVES(3, value_at(buffer, 3));
}

/* On a device whose link takes 500 ns, and moves 2 bytes in each further one. */
static void profile(void) {
  static int values[1000];
  cl_event write;
  cl_ulong times[4];
  OK(clEnqueueWriteBuffer(queue, ramp(1000), CL_TRUE, 0, sizeof values, values, 0, NULL, &write));
  for (int i = 0; i < 4; i++) OK(clGetEventProfilingInfo(write, CL_PROFILING_COMMAND_QUEUED + i, 8, &times[i], NULL));
  GIVES(1, 0 < times[0] && times[0] <= times[1] && times[1] <= times[2]);
  GIVES(2500, times[3] - times[2]);
}

static void run(const char *mode) {
  kernel = step();
  sem_init(&called, 0, 0);
  gates();
  out_of_order();
  threads_and_a_child();
  failure();
  profile();
}
