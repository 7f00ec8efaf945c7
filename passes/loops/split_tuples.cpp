// Gives each part of a tuple array an array of its own, and drops the parts that nobody reads.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/data/arguments.h"
#include "passes/analysis/markers.h"
#include "passes/passes.h"

namespace pleat {
namespace {

bool is_tuple(Term term) {
    return term.elem() == Elem::Tuple;
}

// One store of a tuple's `Provide`.
struct PartStore {
    Term array;
    Term value;
};

std::vector<PartStore> stores_of(const Provide& provide) {
    std::vector<PartStore> stores;
    const std::vector<Term> arrays = part_variables(provide.array);
    for (size_t i = 0; i < arrays.size(); i++) {
        const Term value = with_reads_split(part(provide.value, i));
        if (!value.is(Op::Undef)) stores.push_back({arrays[i], value});
    }
    return stores;
}

void require_free_names(const Pipeline& pipeline) {
    std::map<std::string_view, Term> arrays;
    for (const Term each : find_all(pipeline.body, Op::Realize))
        arrays[array_of(each).name()] = array_of(each);
    for (const auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (const Parameter& each : *group) arrays[each.variable.name()] = each.variable;
    }
    for (const auto& [name, array] : arrays) {
        for (const Term each : is_tuple(array) ? part_variables(array) : std::vector<Term>()) {
            if (const auto other = arrays.find(each.name()); other != arrays.end())
                throw Error(pipeline.location_of(other->second),
                            fmt::format("'{}' has the name of a part of the tuple '{}'",
                                        each.name(), name));
        }
    }
}

class TupleSplitter {
public:
    explicit TupleSplitter(Compilation& compilation)
        : compilation_(compilation), context_(compilation.context()) {}

    void run() {
        Pipeline& pipeline = compilation_.pipeline;
        require_free_names(pipeline);
        std::vector<Parameter> outputs;
        for (const Parameter& output : pipeline.outputs) {
            for (const Term each : part_variables(output.variable)) {
                outputs.push_back({each, output.shape});
                live_.insert(each);
            }
        }
        pipeline.outputs = outputs;
        const Term body = with_reads_split(pipeline.body);
        find_live_parts(body);
        for (const Term realize : find_all(body, Op::Realize)) {
            for (const Term each : attributes_of(realize).operands()) {
                if (kind_of(each) == Attribute::Alias)
                    aliases_.emplace_back(array_of(realize).name(), each.operand().name());
            }
        }
        pipeline.body = split(body);
    }

private:
    // A part is live if something other than a dead part reads it.
    void find_live_parts(Term body) {
        TermMap<std::vector<Term>> needs;
        std::vector<Term> open(live_.begin(), live_.end());
        const auto add_reads = [](Term term, std::vector<Term>& arrays) {
            for (const Term each : find_all(term, Op::Read)) arrays.push_back(array_of(each));
        };
        for (const Term statement : post_order(body, is_statement)) {
            if (statement.is(Op::Provide) && is_tuple(array_of(statement))) {
                for (const auto& [array, value] : stores_of(Provide::of(statement))) {
                    add_reads(value, needs[array]);
                    add_reads(Provide::of(statement).coordinates.list, needs[array]);
                }
            } else if (!statement.is(Op::Prefetch)) {
                for (const Term operand : statement.operands()) {
                    if (!is_statement(operand)) add_reads(operand, open);
                }
            }
        }
        for (live_.clear(); !open.empty();) {
            const Term array = open.back();
            open.pop_back();
            if (live_.insert(array).second)
                open.insert(open.end(), needs[array].begin(), needs[array].end());
        }
    }

    std::vector<Term> live_parts(Term array) {
        std::vector<Term> parts;
        for (const Term each : part_variables(array)) {
            if (live_.contains(each)) parts.push_back(each);
            compilation_.pipeline.declared_at.emplace(each,
                                                      compilation_.pipeline.location_of(array));
            owners_[each] = array;
        }
        return parts;
    }

    Term split(Term statement) {
        if (statement.is(Op::Provide)) return split_provide(Provide::of(statement));
        if (statement.is(Op::Prefetch)) return split_prefetch(statement);
        if (statement.is(Op::Realize)) live_parts(array_of(statement));
        statement = compilation_.map_children(statement, [&](Term child) { return split(child); });
        if (statement.is(Op::Realize) && is_tuple(array_of(statement)))
            return split_storage(Realize::of(statement));
        const bool is_marker = statement.is(Op::Consume) || statement.is(Op::Produce);
        return is_marker && is_tuple(array_of(statement)) ? without_marker(compilation_, statement)
                                                          : statement;
    }

    Term split_storage(const Realize& whole) {
        const std::vector<Term> parts = live_parts(whole.array);
        if (const size_t all = part_variables(whole.array).size(); parts.size() < all) {
            compilation_.remark(whole.array,
                                fmt::format("only {} of the {} parts of '{}' are read, and kept",
                                            parts.size(), all, whole.array.name()));
        }
        const Term attributes =
            appended(whole.attributes,
                     attribute(context_, Attribute::PartOf, {label(context_, whole.array.name())}));
        Term body = whole.body;
        for (auto each = parts.rbegin(); each != parts.rend(); ++each)
            body = Realize{*each, whole.region, attributes, body}.term();
        return body;
    }

    Term split_prefetch(Term prefetch) {
        const Term element = Prefetch::of(prefetch).element;
        if (!is_tuple(element)) return prefetch;
        std::vector<Term> statements;
        for (const Term array : live_parts(array_of(element)))
            statements.push_back(Prefetch{read(array, coordinates_of(element))}.term());
        return block(context_, statements);
    }

    bool may_alias(Term a, Term b) const {
        const auto name = [&](Term array) {
            return (owners_.contains(array) ? owners_.at(array) : array).name();
        };
        return std::ranges::count(aliases_, std::pair(name(a), name(b))) +
                   std::ranges::count(aliases_, std::pair(name(b), name(a))) >
               0;
    }

    // Whether storing to `array` at `place` might change the value of `term`.
    bool is_disturbed(Term term, Term array, const std::vector<Term>& place) {
        return std::ranges::any_of(find_all(term, Op::Read), [&](Term read) {
            if (array_of(read) != array) return may_alias(array_of(read), array);
            Term misses = context_.truth(false);
            for (size_t d = 0; d < place.size(); d++)
                misses = either(misses, ne(place[d], coordinates_of(read)[d]));
            return std::ranges::equal(place, coordinates_of(read)) ||
                   !compilation_.oracle.prove(misses);
        });
    }

    // Every part, and the place, must see the state before the update. A part is stored once no
    // other still needs its old value; where parts need each other, one goes into a temporary.
    Term split_provide(Provide provide) {
        std::vector<PartStore> waiting = stores_of(provide);
        if (is_tuple(provide.array)) {
            const std::vector<Term> live = live_parts(provide.array);
            std::erase_if(waiting, [&](const PartStore& each) {
                return std::ranges::count(live, each.array) == 0;
            });
        }
        std::vector<std::pair<Term, Term>> temporaries;
        const auto save = [&](Term& value) {
            temporaries.emplace_back(
                context_.fresh(fmt::format("{}.old", provide.array.name()), value.type()), value);
            value = temporaries.back().first;
        };
        const std::vector<Term> place = provide.coordinates;
        std::vector<Term> target = place;
        for (Term& coordinate : target) {
            if (waiting.size() > 1 && std::ranges::any_of(waiting, [&](const PartStore& each) {
                    return is_disturbed(coordinate, each.array, place);
                }))
                save(coordinate);
        }
        std::vector<Term> stores;
        while (!waiting.empty()) {
            const auto needer_of = [&](const PartStore& store) {
                return std::ranges::find_if(waiting, [&](const PartStore& other) {
                    return &other != &store && is_disturbed(other.value, store.array, place);
                });
            };
            const auto ready = std::ranges::find_if(
                waiting, [&](const PartStore& each) { return needer_of(each) == waiting.end(); });
            if (ready == waiting.end()) {
                save(needer_of(waiting[0])->value);
                continue;
            }
            stores.push_back(Provide{ready->array, target, ready->value}.term());
            waiting.erase(ready);
        }
        Term result = block(context_, stores);
        for (auto each = temporaries.rbegin(); each != temporaries.rend(); ++each)
            result = let(each->first, each->second, result);
        return result;
    }

    Compilation& compilation_;
    Context& context_;
    TermSet live_;
    TermMap<Term> owners_;  // The tuple array of each part.
    std::vector<std::pair<std::string_view, std::string_view>> aliases_;
};

}  // namespace

void split_tuples(Compilation& compilation) {
    TupleSplitter(compilation).run();
}

}  // namespace pleat
