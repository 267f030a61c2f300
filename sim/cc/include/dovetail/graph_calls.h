/* The part of cuda_runtime_api.h about graphs and the capture of streams. */

#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v2
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode
                                                            __DT_DEFAULT(cudaStreamCaptureModeGlobal));
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id __DT_DEFAULT(0),
                                     cudaGraph_t *graph __DT_DEFAULT(0),
                                     const cudaGraphNode_t **after __DT_DEFAULT(0),
                                     size_t *count __DT_DEFAULT(0));
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *after,
                                                size_t count, unsigned flags __DT_DEFAULT(0));
cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode);

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags);
cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              size_t *count);
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, size_t count);
cudaError_t cudaGraphAddDependencies_v2(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                        size_t count);
cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, size_t count);

#define __DT_NEW_NODE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, \
    size_t count
cudaError_t cudaGraphAddEmptyNode(__DT_NEW_NODE);
cudaError_t cudaGraphAddChildGraphNode(__DT_NEW_NODE, cudaGraph_t child);
cudaError_t cudaGraphAddEventRecordNode(__DT_NEW_NODE, cudaEvent_t event);
cudaError_t cudaGraphAddEventWaitNode(__DT_NEW_NODE, cudaEvent_t event);
cudaError_t cudaGraphAddMemcpyNode1D(__DT_NEW_NODE, void *to, const void *from, size_t size,
                                     enum cudaMemcpyKind kind);
cudaError_t cudaGraphAddMemAllocNode(__DT_NEW_NODE, struct cudaMemAllocNodeParams *parameters);
cudaError_t cudaGraphAddMemFreeNode(__DT_NEW_NODE, void *pointer);
#define __DT_NODE_CALLS(kind, type)                                                                \
  cudaError_t cudaGraphAdd##kind##Node(__DT_NEW_NODE, const struct type *parameters);              \
  cudaError_t cudaGraph##kind##NodeGetParams(cudaGraphNode_t node, struct type *parameters);       \
  cudaError_t cudaGraph##kind##NodeSetParams(cudaGraphNode_t node, const struct type *parameters); \
  cudaError_t cudaGraphExec##kind##NodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,      \
                                                 const struct type *parameters);
__DT_NODE_CALLS(Kernel, cudaKernelNodeParams)
__DT_NODE_CALLS(Memcpy, cudaMemcpy3DParms)
__DT_NODE_CALLS(Memset, cudaMemsetParams)
__DT_NODE_CALLS(Host, cudaHostNodeParams)
#undef __DT_NODE_CALLS
#undef __DT_NEW_NODE

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node);
cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type);
cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                         size_t *count);
cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                           size_t *count);
cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *found, cudaGraphNode_t node,
                                     cudaGraph_t clone);
cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node, unsigned enabled);
cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue *value);
cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t graph, cudaGraphNode_t node,
                                               void *to,
                                               const void *from, size_t size,
                                                   enum cudaMemcpyKind kind);

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *made, cudaGraph_t graph,
                                 unsigned long long flags __DT_DEFAULT(0));
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *made, cudaGraph_t graph,
                                          unsigned long long flags __DT_DEFAULT(0));
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t made, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *result);
cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph);
cudaError_t cudaDeviceGraphMemTrim(int device);
cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attribute,
                                           void *value);
