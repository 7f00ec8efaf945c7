// Which accesses of two tasks are ordered, by vector clocks. A race is found from the forks, joins
// and permits alone, in whatever order the tasks happen to run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pleat {

// For each strand, how much of it is known to have happened.
class VectorClock {
public:
    int64_t operator[](size_t strand) const { return strand < times_.size() ? times_[strand] : 0; }
    void set(size_t strand, int64_t time) {
        times_.resize(std::max(times_.size(), strand + 1));
        times_[strand] = time;
    }
    void learn(const VectorClock& other) {
        for (size_t i = other.times_.size(); i-- > 0;) set(i, std::max((*this)[i], other[i]));
    }

private:
    std::vector<int64_t> times_;
};

// Where a task has got to. Tasks that follow one another may share a strand.
struct Moment {
    size_t strand = 0;
    VectorClock clock;

    int64_t time() const { return clock[strand]; }
    void tick() { clock.set(strand, time() + 1); }
};

// The accesses of one element that a later one could still race with.
class AccessHistory {
public:
    // Whether the access is ordered after all that it conflicts with.
    bool add(const Moment& now, bool is_write, bool is_atomic) {
        bool is_ordered = true;
        std::erase_if(accesses_, [&](const Access& each) {
            if (each.time <= now.clock[each.strand])
                return (is_write || !each.is_write) && (each.is_atomic || !is_atomic);
            is_ordered &= (!is_write && !each.is_write) || (is_atomic && each.is_atomic);
            return false;
        });
        accesses_.push_back({now.strand, now.time(), is_write, is_atomic});
        return is_ordered;
    }

private:
    struct Access {
        size_t strand;
        int64_t time;
        bool is_write;
        bool is_atomic;
    };
    std::vector<Access> accesses_;
};

}  // namespace pleat
