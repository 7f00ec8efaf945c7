// Vertical, diagonal and horizontal fusion. Each item gets a level, such that a dependence on a
// sweep that is not elementwise always leads to a higher one. No path can then leave a level's
// sweeps and come back, so joining any of one level and width makes no cycle, and no search for
// paths is needed.
#include <fmt/format.h>

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "passes/arrays/fusion.h"

namespace pleat {
namespace {

class Joiner {
public:
    Joiner(const Fusion& fusion, const Graph& graph)
        : fusion_(fusion), nodes_(graph.nodes), levels_(nodes_.size()), groups_(nodes_.size()) {
        for (size_t n = 0; n < nodes_.size(); n++) {
            for (const Edge& edge : nodes_[n].before)
                levels_[n] = std::max(levels_[n], levels_[edge.from] + rise(edge));
        }
    }

    // A producer waits for its first consumer, if nothing else needs it sooner.
    void join_vertically() {
        delay([&](size_t n, int latest) {
            const bool meets_consumer = std::ranges::any_of(nodes_[n].after, [&](const Edge& edge) {
                return edge.kind == Dependence::Elementwise && levels_[edge.to] == latest;
            });
            return meets_consumer ? latest : levels_[n];
        });
        for (const Graph::Node& node : nodes_) {
            for (const Edge& edge : node.before) {
                if (edge.kind != Dependence::Elementwise ||
                    levels_[edge.from] != levels_[edge.to] || !join(edge.from, edge.to))
                    continue;
                const Graph::Node& producer = nodes_[edge.from];
                const bool is_kept = producer.is_result ||
                                     std::ranges::any_of(producer.after, [&](const Edge& other) {
                                         return other.through == edge.through &&
                                                (other.kind != Dependence::Elementwise ||
                                                 levels_[other.to] != levels_[edge.to]);
                                     });
                fusion_.compilation.remark(
                    edge.through,
                    fmt::format("'{}' is fused into {}{}", fusion_.labels.of(edge.through),
                                fusion_.labels.of_item(node.item),
                                is_kept ? ", and also kept" : ""));
            }
        }
    }

    // A sweep waits for the nearest sibling that it can reach.
    void join_horizontally() {
        std::map<std::pair<uint32_t, size_t>, std::map<int, size_t>> siblings;
        const auto inputs_of = [&](size_t n) {
            // Sweeps that compute with their index, or read nothing at it, share that index.
            std::vector<Term> inputs = nodes_[n].mentioned.indexed;
            if (inputs.empty() || nodes_[n].mentioned.counts)
                inputs.push_back(nodes_[n].item.context().index(0));
            return inputs;
        };
        delay([&](size_t n, int latest) {
            int level = INT_MAX;
            for (const Term input : inputs_of(n)) {
                const std::map<int, size_t>& others = siblings[{input.id(), nodes_[n].width}];
                if (const auto nearest = others.lower_bound(levels_[n]); nearest != others.end())
                    level = std::min(level, nearest->first);
            }
            if (level > latest || level == INT_MAX) level = levels_[n];
            for (const Term input : inputs_of(n)) {
                const size_t other =
                    siblings[{input.id(), nodes_[n].width}].try_emplace(level, n).first->second;
                if (!join(n, other)) continue;
                fusion_.remark(
                    nodes_[n].item,
                    fmt::format("{} is fused beside {}: {}", fusion_.labels.of_item(nodes_[n].item),
                                fusion_.labels.of_item(nodes_[other].item),
                                input.is(Op::Var)
                                    ? fmt::format("both read '{}'", fusion_.labels.of(input))
                                    : "both count over one range"));
            }
            return level;
        });
        // A producer that has come to its consumer's level must not be left outside its group.
        for (const Graph::Node& node : nodes_) {
            for (const Edge& edge : node.before) {
                if (edge.kind == Dependence::Elementwise && levels_[edge.from] == levels_[edge.to])
                    join(edge.from, edge.to);
            }
        }
    }

    std::optional<Body> joined(const Body& body) {
        if (!has_joined_) return std::nullopt;
        std::vector<std::vector<size_t>> members(nodes_.size());
        for (size_t n = 0; n < nodes_.size(); n++) members[groups_.find_set(n)].push_back(n);
        Body result{{}, body.results};
        for (const size_t n : in_order()) {
            const std::vector<size_t>& group = members[groups_.find_set(n)];
            if (group.front() == n)
                result.items.push_back(group.size() == 1 ? nodes_[n].item : sweep_of(group));
        }
        return result;
    }

private:
    // Within a level, the sweeps come after all other items.
    int rise(const Edge& edge) const {
        return nodes_[edge.from].is_sweep && edge.kind != Dependence::Elementwise ? 1 : 0;
    }

    std::vector<size_t> in_order() const {
        std::vector<size_t> order(nodes_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(
            order, {}, [&](size_t n) { return std::pair(levels_[n], nodes_[n].is_sweep); });
        return order;
    }

    // From the last item back, moves each sweep to the level that `choose` picks, given the latest
    // that its users allow. Other items go as late as they can, which leaves the sweeps most room.
    void delay(const std::function<int(size_t node, int latest)>& choose) {
        const std::vector<size_t> order = in_order();
        const int last = levels_[order.back()] + 1;
        for (auto n = order.rbegin(); n != order.rend(); ++n) {
            int latest = last;
            for (const Edge& edge : nodes_[*n].after)
                latest = std::min(latest, levels_[edge.to] - rise(edge));
            levels_[*n] = nodes_[*n].is_sweep ? choose(*n, latest) : latest;
        }
    }

    bool join(size_t a, size_t b) {
        if (groups_.find_set(a) == groups_.find_set(b)) return false;
        groups_.union_set(a, b);
        return has_joined_ = true;
    }

    // Later members read an earlier one's result only at their index, so inside the sweep its name
    // can stand for an array of which every row is the present one.
    Term sweep_of(const std::vector<size_t>& group) const {
        const Sweep first = Sweep::of(nodes_[group.front()].item);
        Sweep all{first.index, first.width, {}, {}};
        for (const size_t n : group) {
            const Sweep member = Sweep::of(nodes_[n].item);
            add_iteration(member, all.index, all.items);
            all.sinks.insert(all.sinks.end(), member.sinks.begin(), member.sinks.end());
        }
        return all.item();
    }

    const Fusion& fusion_;
    const std::vector<Graph::Node>& nodes_;
    std::vector<int> levels_;
    boost::disjoint_sets_with_storage<> groups_;
    bool has_joined_ = false;
};

}  // namespace

std::optional<Body> fuse_vertically(const Fusion& fusion, const Body& body, const Graph& graph) {
    Joiner joiner(fusion, graph);
    joiner.join_vertically();
    return joiner.joined(body);
}

std::optional<Body> fuse_horizontally(const Fusion& fusion, const Body& body, const Graph& graph) {
    Joiner joiner(fusion, graph);
    joiner.join_horizontally();
    return joiner.joined(body);
}

}  // namespace pleat
