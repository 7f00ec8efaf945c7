// Classes of syntax nodes that must share a type, and what is known of each class.
#pragma once

#include <vector>

#include "core/term/type.h"

namespace pleat {

template <typename Knowledge>
class Classes {
public:
    using Id = uint32_t;

    Id add(Knowledge knowledge) {
        parents_.push_back(static_cast<Id>(parents_.size()));
        knowledge_.push_back(knowledge);
        return parents_.back();
    }
    Id next() const { return static_cast<Id>(parents_.size()); }
    Knowledge& operator[](Id id) { return knowledge_[find(id)]; }

    // False, with nothing changed, if the two contradict each other.
    bool unify(Id a, Id b) {
        a = find(a);
        b = find(b);
        if (a == b) return true;
        if (!knowledge_[a].learn(knowledge_[b])) return false;
        parents_[b] = a;
        return true;
    }
    void clear() {
        parents_.clear();
        knowledge_.clear();
    }

private:
    Id find(Id id) {
        while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
        return id;
    }

    std::vector<Id> parents_;
    std::vector<Knowledge> knowledge_;
};

struct ElemKnowledge {
    ElemSet allowed = scalars;
    bool has_variable = false;

    bool learn(const ElemKnowledge& other) {
        if ((allowed & other.allowed) == ElemSet()) return false;
        *this = {allowed & other.allowed, has_variable || other.has_variable};
        return true;
    }
};

struct LanesKnowledge {
    static constexpr int unknown = 0;
    static constexpr int some_vector = -1;  // A pattern's lanes are given by a constant variable.
    int count = unknown;

    bool learn(const LanesKnowledge& other) {
        if (other.count == unknown || (other.count == some_vector && count > 1)) return true;
        if (count == unknown || (count == some_vector && other.count > 1)) count = other.count;
        return count == other.count;
    }
};

}  // namespace pleat
