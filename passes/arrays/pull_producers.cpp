// Fusion that computes the elements of a map at the place where they are read.
#include <fmt/format.h>

#include <algorithm>

#include "passes/arrays/elements.h"
#include "passes/arrays/fusion.h"
#include "passes/arrays/nesting.h"

namespace pleat {
namespace {

// Each read of a map that only moves elements gets a copy of it, and maps of those multiply.
constexpr int most_copied_reads = 8;
constexpr int largest_copied_map = 200;
// Telling one result's work from the others' takes a walk over them all.
constexpr size_t most_separated_results = 64;

Term mapped_value(const Sweep& map, Term array) {
    return Each::of(std::ranges::find(
                        map.sinks, array,
                        [](const Sweep::Sink& sink) { return variable_of(sink.binders.front()); })
                        ->term)
        .value;
}

// Whether the map only gathers the rows that one inner map makes.
bool is_nest(const Sweep& sweep) {
    const auto is_gathered = [&](const Sweep::Sink& sink) {
        return std::ranges::count(binders_of(sweep.items.back()), Each::of(sink.term).value) > 0;
    };
    return !sweep.items.empty() && is_plain_map(sweep.items.back()) &&
           std::ranges::all_of(sweep.sinks, is_gathered) &&
           std::all_of(sweep.items.begin(), sweep.items.end() - 1, [](Term each) {
               return each.is(Op::Check) || binds_result_of(each, Op::Read);
           });
}

// Whether the body only picks elements, at places that no element decides. One that walks across
// rows does not count: such a copy is made for the sake of the cache.
bool only_moves(const Body& body, Term index, TermSet& elements) {
    const auto is_placed = [&](Term term) {
        return std::ranges::none_of(find_all(term, Op::Var),
                                    [&](Term each) { return elements.contains(each); });
    };
    const auto moves = [&](Term item) {
        if (const auto branch = bound_to<Branch>(item))
            return is_placed(branch->condition) &&
                   std::ranges::none_of(binders_of(item), rank_of) &&
                   only_moves(Body::of(branch->then), index, elements) &&
                   only_moves(Body::of(branch->otherwise), index, elements);
        if (const auto access = bound_to<Read>(item))
            return is_placed(value_of(item)) &&
                   (!uses(value_of(item), index) || uses(access->coordinates.back(), index));
        return is_plain_map(item) && only_moves(Function::of(function_of(value_of(item))).body,
                                                first_parameter(value_of(item)), elements);
    };
    for (const Term item : body.items) {
        if (!moves(item)) return false;
        elements.insert(binders_of(item).begin(), binders_of(item).end());
    }
    return std::ranges::all_of(body.results, [&](Term result) {
        const Term value = result.is(Op::Each) ? Each::of(result).value : result;
        return value.arity() == 0 ||
               (is_view(value.op()) && is_placed(value) && find_all(value, Op::Transpose).empty());
    });
}

// As a reversal, a stride or a concatenation is. No work is repeated if it is computed twice.
bool is_view_like(Term item) {
    TermSet elements;
    return item.size() <= largest_copied_map && only_moves({{item}, {}}, {}, elements);
}

// The sweep with only these of its results, or only the others.
Term restricted(Term item, const TermSet& arrays, bool is_kept = true) {
    Values results = values_of(binders_of(item));
    std::erase_if(results,
                  [&](Term each) { return arrays.contains(variable_of(each)) != is_kept; });
    return without_unused(item.context(), {{item}, results}).items.front();
}

// Arithmetic on elements, and whatever loops but a map. Reads and checks are too cheap to count.
Values work_in(Term item) {
    Values work = post_order(value_of(item), [](Term each) {
        return !each.is(Op::Check) && !each.is(Op::Read) && !is_view(each.op());
    });
    std::erase_if(work, [](Term each) {
        if (is_lanewise(each.op())) return each.elem() == Elem::Index && each.size() <= 3;
        return !each.is(Op::Declared) && !each.is(Op::Repeat) && !each.is(Op::Running) &&
               (!info(each.op()).has(trait::Sink) || each.is(Op::Each));
    });
    return work;
}

bool share_work(Term some, Term others) {
    const Values own = work_in(some);
    const TermSet found(own.begin(), own.end());
    return std::ranges::any_of(work_in(others), [&](Term each) { return found.contains(each); });
}

// Goes through the body backward, so that a producer is written out once, however long the chain
// of producers behind it.
class Puller {
public:
    Puller(const Fusion& fusion, const Body& body, const Graph& graph)
        : fusion_(fusion), compilation_(fusion.compilation), graph_(graph), nodes_(graph.nodes) {
        TermSet otherwise_used;
        TermSet seen;
        const auto note = [&](Term term) {
            if (!term.reads_memory() || !seen.insert(term).second) return false;
            if (term.is(Op::Whole)) otherwise_used.insert(variable_of(term));
            if (const Term array = array_read_by(term)) reads_[array]++;
            return true;
        };
        for (const Graph::Node& node : nodes_) {
            if (const Term array = array_read_by(node.item)) reads_[array]++;
            if (node.item.is(Op::Define))
                otherwise_used.insert(node.mentioned.variables.begin(),
                                      node.mentioned.variables.end());
            post_order(node.item.is(Op::Bind) ? value_of(node.item) : node.item, note);
        }
        post_order(list(compilation_.context(), body.results), note);
        for (size_t n = 0; n < nodes_.size(); n++) {
            if (!nodes_[n].is_sweep || has_effect(nodes_[n].item)) continue;
            for (const auto& [sink, binders] : Sweep::of(nodes_[n].item).sinks) {
                const Term array = variable_of(binders.front());
                if (sink.is(Op::Each) && !otherwise_used.contains(array)) producers_[array] = n;
            }
        }
    }

    std::optional<Body> run(const Body& body) {
        if (producers_.empty()) return std::nullopt;
        std::vector<Term> reversed;
        for (position_ = nodes_.size(); position_-- > 0;) {
            if (!moved_.contains(nodes_[position_].item))
                rewrite({nodes_[position_].item}, reversed);
        }
        if (!has_pulled_) return std::nullopt;
        return Body{{reversed.rbegin(), reversed.rend()}, body.results};
    }

private:
    void rewrite(std::vector<Term> items, std::vector<Term>& reversed) {
        while (!items.empty()) {
            if (pull(items)) continue;
            reversed.push_back(nesting_.inside(items.back(), [&](Body body) {
                std::vector<Term> inner;
                rewrite(std::move(body.items), inner);
                return Body{{inner.rbegin(), inner.rend()}, std::move(body.results)};
            }));
            items.pop_back();
        }
    }

    // If the last item is a read of a producer: with the reads of its other results, or else alone.
    bool pull(std::vector<Term>& items) {
        const Term array = array_read_by(items.back());
        const auto found = array ? producers_.find(array) : producers_.end();
        if (found == producers_.end() || graph_.is_updated_between(found->second, position_))
            return false;
        const size_t producer = found->second;
        const Term item = nodes_[producer].item;
        std::vector<size_t> all;
        std::vector<size_t> own;
        const bool is_alone = reads_.at(array) == 1 && binders_of(item).size() == 1;
        for (size_t i = is_alone ? items.size() - 1 : 0; i < items.size(); i++) {
            const Term other = array_read_by(items[i]);
            if (other && producers_.contains(other) && producers_.at(other) == producer)
                all.push_back(i);
            if (other == array) own.push_back(i);
        }
        if (move(producer, all, items) || (own != all && move(producer, own, items))) return true;
        if (reads_.at(array) > most_copied_reads || !is_view_like(item)) return false;
        std::vector nest{Sweep::of(restricted(item, {array}))};
        while (is_nest(nest.back())) nest.push_back(Sweep::of(nest.back().items.back()));
        if (std::ranges::any_of(nest.back().items, is_plain_map)) return false;
        write_out(nest, {items.size() - 1}, items);
        note_copy(producer, "since it only moves elements");
        return true;
    }

    // These must be all the reads of their arrays, at one place that no two iterations share.
    bool move(size_t producer, const std::vector<size_t>& reads, std::vector<Term>& items) {
        const Term item = nodes_[producer].item;
        TermSet arrays;
        size_t expected = 0;
        for (const size_t i : reads) {
            if (arrays.insert(array_read_by(items[i])).second)
                expected += reads_.at(array_read_by(items[i]));
        }
        const bool is_whole = arrays.size() == binders_of(item).size();
        if (expected != reads.size() ||
            (!is_whole && binders_of(item).size() > most_separated_results))
            return false;
        const Term part = is_whole ? item : restricted(item, arrays);
        if (!is_plain_map(part) || (!is_whole && share_work(part, restricted(item, arrays, false))))
            return false;

        const Values place = place_of(items.back());
        std::vector nest{Sweep::of(part)};
        while (!nesting_.is_injective(Terms(place).first(nest.size()))) {
            if (!is_nest(nest.back())) return false;
            nest.push_back(Sweep::of(nest.back().items.back()));
        }
        for (const size_t i : reads) {
            if (!std::equal(place.begin(), place.begin() + std::ssize(nest),
                            place_of(items[i]).begin()))
                return false;
        }
        write_out(nest, reads, items);
        constexpr std::string_view why = "which reads each element at most once";
        if (is_whole) moved_.insert(item);
        is_whole ? note_fused(item, why) : note_copy(producer, why, part);
        return true;
    }

    Values place_of(Term read) {
        Values coordinates = values_of(coordinates_of(value_of(read)));
        for (Term& each : coordinates) each = compilation_.simplify(each);
        return coordinates;
    }

    // Puts the producer's items ahead of the first read, and has each read stand for its value.
    void write_out(const std::vector<Sweep>& nest, const std::vector<size_t>& reads,
                   std::vector<Term>& items) {
        const Values place = place_of(items.back());
        Body inside;
        TermMap<Term> indices;
        for (const Sweep& each : nest) {
            indices.emplace(each.index, place[indices.size()]);
            inside.items.insert(inside.items.end(), each.items.begin(),
                                each.items.end() - (&each == &nest.back() ? 0 : 1));
        }
        for (const size_t i : reads) {
            Term value = array_read_by(items[i]);
            for (const Sweep& each : nest) value = mapped_value(each, variable_of(value));
            inside.results.push_back(value);
        }
        inside = Body::of(substitute(inside.term(compilation_.context()), indices));
        for (size_t r = 0; r < reads.size(); r++) {
            const Values rest = values_of(Terms(place_of(items[reads[r]])).subspan(nest.size()));
            items[reads[r]] = with_value(items[reads[r]], element(inside.results[r], rest));
        }
        nesting_.note(inside.items);
        items.insert(items.begin() + static_cast<ptrdiff_t>(reads.front()), inside.items.begin(),
                     inside.items.end());
    }

    // The producer stays as well, so the counts of what it reads no longer hold.
    void note_copy(size_t producer, std::string_view why, Term part = {}) {
        for (const Term each : nodes_[producer].mentioned.variables) {
            if (producers_.contains(each) && producers_.at(each) != producer)
                producers_.erase(each);
        }
        note_fused(part ? part : nodes_[producer].item, why);
    }

    void note_fused(Term producer, std::string_view why) {
        has_pulled_ = true;
        if (!remarked_
                 .insert(list(compilation_.context(), std::array{producer, nodes_[position_].item}))
                 .second)
            return;
        fusion_.remark(producer,
                       fmt::format("{} is fused into {}, {}", fusion_.labels.of_item(producer),
                                   fusion_.labels.of_item(nodes_[position_].item), why));
    }

    const Fusion& fusion_;
    Compilation& compilation_;
    const Graph& graph_;
    const std::vector<Graph::Node>& nodes_;
    Nesting nesting_{compilation_};
    TermMap<int> reads_;
    TermMap<size_t> producers_;  // Of the mapped arrays that are only read an element at a time.
    TermSet moved_;
    TermSet remarked_;
    size_t position_ = 0;
    bool has_pulled_ = false;
};

}  // namespace

std::optional<Body> pull_producers(const Fusion& fusion, const Body& body, const Graph& graph) {
    return Puller(fusion, body, graph).run(body);
}

}  // namespace pleat
