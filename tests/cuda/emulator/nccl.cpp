// NCCL: communicators, groups, and the sum and the broadcast of floats across devices.
//
// NCCL may block a call until every rank has made its own, so here it always does. A wait that
// outlasts the patience is taken for a hang.
#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/queue.h"

using namespace emulator;

namespace {

struct Clique;

constexpr int NO_ROOT = -1;

// One rank's part in a broadcast or, without a root, in an all-reduce.
struct Part {
    const float *input;
    float *output;
    size_t count;
    Queue *queue;
    Uses uses;
    int root;
};

struct Rank {
    std::deque<Part> unmatched; // waiting for the other ranks
    bool is_aborted = false;
};

struct Clique {
    std::vector<Rank> ranks;
    std::condition_variable change;
};

} // namespace

struct ncclComm {
    std::shared_ptr<Clique> clique;
    size_t rank;
    int device;
};

namespace {

struct Request {
    ncclComm member; // a copy, since another thread may abort the communicator
    Part part;
};

struct Group {
    int depth = 0;
    ncclResult_t error = ncclSuccess; // one bad call spoils the whole group
    std::vector<Request> requests;
};

Group &this_group() {
    thread_local Group group;
    return group;
}

// As in a ring, each stretch of the array starts its sum at another rank.
std::vector<float> combine(const std::vector<Part> &parts) {
    const size_t ranks = parts.size();
    const size_t count = parts[0].count;
    std::vector<std::vector<float>> inputs;
    for (const Part &part : parts) {
        expose(part.queue->device);
        inputs.emplace_back(part.input, part.input + count);
    }
    if (parts[0].root != NO_ROOT)
        return inputs[parts[0].root];
    std::vector<float> sums(count);
    for (size_t first = 0; first < ranks; first++) {
        for (size_t i = count * first / ranks; i < count * (first + 1) / ranks; i++) {
            sums[i] = inputs[first][i];
            for (size_t step = 1; step < ranks; step++)
                sums[i] += inputs[(first + step) % ranks][i];
        }
    }
    return sums;
}

struct Reduction {
    std::shared_ptr<Clique> clique;
    std::vector<Part> parts = {};
    std::vector<float> sums = {};
};

// The first rank to get here sums. Each takes its copy only when its own stream arrives.
void deliver(Reduction &reduction, size_t rank) {
    const Part &part = reduction.parts[rank];
    const size_t bytes = part.count * sizeof(float);
    if (bytes == 0)
        return;
    const auto &ranks = reduction.clique->ranks;
    const bool is_broken =
        std::any_of(ranks.begin(), ranks.end(), [](const Rank &r) { return r.is_aborted; });
    if (ranks[rank].is_aborted || (is_broken && reduction.sums.empty())) {
        std::memset(part.output, POISON, bytes);
        return;
    }
    if (reduction.sums.empty())
        reduction.sums = combine(reduction.parts);
    expose(part.queue->device);
    std::memcpy(part.output, reduction.sums.data(), bytes);
}

// Queues each all-reduce that every rank has joined. Calls are matched by their order alone.
void match(const std::shared_ptr<Clique> &clique) {
    auto &ranks = clique->ranks;
    auto is_absent = [](const Rank &rank) { return rank.unmatched.empty(); };
    while (std::none_of(ranks.begin(), ranks.end(), is_absent)) {
        auto reduction = std::make_shared<Reduction>(Reduction{clique});
        std::vector<Point> arrivals;
        for (Rank &rank : ranks) {
            const Part &part = reduction->parts.emplace_back(std::move(rank.unmatched.front()));
            rank.unmatched.pop_front();
            if (part.count != reduction->parts[0].count)
                die("the ranks differ in their counts, which would hang or corrupt memory");
            if (part.root != reduction->parts[0].root)
                die("the ranks differ in their calls or their roots, which would hang");
            arrivals.push_back(end_of(part.queue));
        }
        for (size_t rank = 0; rank < ranks.size(); rank++) {
            const Part &part = reduction->parts[rank];
            const char *name = part.root == NO_ROOT ? "ncclAllReduce" : "ncclBroadcast";
            enqueue(part.queue, {[=] { deliver(*reduction, rank); }, arrivals, part.uses, name});
        }
    }
    clique->change.notify_all();
}

ncclResult_t submit(Call &call, const std::vector<Request> &requests) {
    for (const auto &[member, part] : requests) {
        member.clique->ranks[member.rank].unmatched.push_back(part);
        match(member.clique);
    }
    for (const Request &request : requests) {
        Clique &clique = *request.member.clique;
        const Rank &rank = clique.ranks[request.member.rank];
        if (!call.wait(clique.change, [&] { return rank.unmatched.empty() || rank.is_aborted; }))
            die("rank " + std::to_string(request.member.rank) +
                " would hang: another rank has not joined, or one thread drives several ranks "
                "outside a group");
        if (rank.is_aborted)
            return ncclInternalError;
    }
    return ncclSuccess;
}

bool writes_into(const Part &writer, const Part &other) {
    const Range output = {writer.output, writer.count * sizeof(float)};
    const size_t bytes = other.count * sizeof(float);
    return overlap(output, {other.input, bytes}) || overlap(output, {other.output, bytes});
}

ncclResult_t add_to_group(const void *input, void *output, size_t count, ncclDataType_t type,
                          ncclRedOp_t operation, int root, ncclComm_t comm, cudaStream_t stream) {
    if (is_failing())
        return ncclSystemError;
    REQUIRE(is_live(comm), ncclInvalidArgument, "the communicator is not live");
    REQUIRE(type == ncclFloat32 && operation == ncclSum, ncclInvalidArgument,
            "only the sum of floats is emulated");
    REQUIRE(root < static_cast<int>(comm->clique->ranks.size()), ncclInvalidArgument,
            "the root is not a rank");
    REQUIRE_STREAM(stream, ncclInvalidArgument);
    REQUIRE(stream->queue->device == comm->device, ncclInvalidArgument,
            "the stream and the communicator belong to different devices");
    REQUIRE(count == 0 || (claim_floats(comm->device, input, count) &&
                           claim_floats(comm->device, output, count)),
            ncclInvalidArgument, "a buffer is not within a block of the communicator's device");
    const size_t bytes = count * sizeof(float);
    REQUIRE(input == output || !overlap({input, bytes}, {output, bytes}), ncclInvalidArgument,
            "the buffers overlap without being the same");
    const Part part = {static_cast<const float *>(input),
                       static_cast<float *>(output),
                       count,
                       stream->queue,
                       this_thread().uses,
                       root};
    for (const Request &other : this_group().requests)
        REQUIRE(!writes_into(part, other.part) && !writes_into(other.part, part), ncclInvalidUsage,
                "a group's calls are fused, so none may write a buffer of another");
    this_group().requests.push_back({*comm, part});
    return ncclSuccess;
}

// A call outside a group is a group of its own.
ncclResult_t conclude(Call &call, ncclResult_t result) {
    Group &group = this_group();
    if (group.depth == 0)
        return result != ncclSuccess ? result : submit(call, std::exchange(group.requests, {}));
    if (result != ncclSuccess)
        group.error = result;
    return result;
}

} // namespace

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *device_list) {
    ENTER(ncclSystemError);
    REQUIRE(comms && count > 0, ncclInvalidArgument, "there is no room for a communicator");
    if (availability() != cudaSuccess)
        return ncclUnhandledCudaError;
    std::vector<int> devices(count);
    std::iota(devices.begin(), devices.end(), 0);
    if (device_list)
        devices.assign(device_list, device_list + count);
    for (const int device : devices) {
        REQUIRE(device >= 0 && device < settings().gpus, ncclInvalidArgument,
                "a device does not exist");
        REQUIRE(std::count(devices.begin(), devices.end(), device) == 1, ncclInvalidUsage,
                "two ranks share a device");
    }
    const auto clique = std::make_shared<Clique>();
    clique->ranks.resize(count);
    for (size_t rank = 0; rank < devices.size(); rank++)
        comms[rank] = create(ncclComm{clique, rank, devices[rank]});
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    const Call call(__func__);
    if (comm) {
        expect_live(comm);
        if (!comm->clique->ranks[comm->rank].unmatched.empty())
            die("the communicator still waits for other ranks; only ncclCommAbort ends that");
        destroy(comm);
    }
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    const Call call(__func__);
    if (comm) {
        expect_live(comm);
        comm->clique->ranks[comm->rank] = {.unmatched = {}, .is_aborted = true};
        comm->clique->change.notify_all();
        destroy(comm);
    }
    return ncclSuccess;
}

size_t emulator::live_communicators() {
    return live_handles<ncclComm>().size();
}

ncclResult_t ncclGroupStart() {
    ENTER(ncclSystemError);
    this_group().depth++;
    return ncclSuccess;
}

// Closes the group whatever it returns.
ncclResult_t ncclGroupEnd() {
    Call call(__func__);
    Group &group = this_group();
    REQUIRE(group.depth > 0, ncclInvalidUsage, "no group is open");
    if (is_failing())
        group.error = ncclSystemError;
    if (--group.depth > 0)
        return group.error;
    const Group closed = std::exchange(group, {});
    TRY(closed.error);
    return submit(call, closed.requests);
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
    Call call(__func__);
    return conclude(call,
                    add_to_group(input, output, count, type, operation, NO_ROOT, comm, stream));
}

ncclResult_t ncclBroadcast(const void *input, void *output, size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
    Call call(__func__);
    REQUIRE(root >= 0, ncclInvalidArgument, "the root is not a rank");
    return conclude(call, add_to_group(input, output, count, type, ncclSum, root, comm, stream));
}

const char *ncclGetErrorString(ncclResult_t result) {
    switch (result) {
    case ncclSuccess:
        return "no error";
    case ncclUnhandledCudaError:
        return "unhandled cuda error";
    case ncclSystemError:
        return "unhandled system error";
    case ncclInvalidArgument:
        return "invalid argument";
    case ncclInvalidUsage:
        return "invalid usage";
    default:
        return "internal error";
    }
}
