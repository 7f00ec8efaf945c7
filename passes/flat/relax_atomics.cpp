// Makes atomic statements rarer. A reduction in a vectorised loop keeps a partial result in each
// lane, and updates its element once. What no other task can meet needs no `atomic` at all.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/compile/accumulation.h"
#include "core/reason/bounds.h"
#include "passes/flat/marks.h"
#include "passes/flat/scratch.h"
#include "passes/flat/steady_state.h"
#include "passes/passes.h"

namespace pleat {
namespace {

TermSet bound_in(Term statement) {
    TermSet variables;
    for (const Term each : post_order(statement, is_statement))
        variables.insert(bound_variables(each).begin(), bound_variables(each).end());
    return variables;
}

bool uses_any(Term term, const TermSet& variables) {
    return std::ranges::any_of(variables, [&](Term each) { return uses(term, each); });
}

// Machines multiply 16-bit values and add the products in pairs in one instruction.
bool is_narrow_dot_product(const Accumulation& sum) {
    const auto is_widened = [](Term factor) {
        return factor.is(Op::Cast) && sized_ints.has(factor.operand().elem()) &&
               bit_width(factor.operand().elem()) <= 16;
    };
    return sum.op == Op::Add && sum.operand.is(Op::Mul) && bit_width(sum.operand.elem()) == 32 &&
           sized_ints.has(sum.operand.elem()) &&
           std::ranges::all_of(sum.operand.operands(), is_widened);
}

// The arrays that a task may store to atomically while another runs a different atomic statement.
TermSet stored_atomically_beside_tasks(Term body) {
    TermSet arrays;
    for (const Term each : post_order(body, is_statement)) {
        const bool has_tasks =
            each.is(Op::Fork) || (each.is(Op::For) && !Loop::of(each).is_serial());
        const std::vector<Term> sections =
            has_tasks ? find_all(each, Op::Atomic) : std::vector<Term>();
        for (const Term section : sections.size() > 1 ? Terms(sections) : Terms()) {
            for (const Term store : find_all(section, Op::Store)) arrays.insert(array_of(store));
        }
    }
    return arrays;
}

// Serial loops around one full vectorised loop, in which one atomic statement accumulates into
// elements that stay the same throughout.
class VectorReduction {
public:
    static std::optional<VectorReduction> match(Term nest, FloatModel floats,
                                                const TermSet& contended) {
        Term inner = nest;
        while (inner.is(Op::For) && Loop::of(inner).is_serial()) inner = body_of(inner);
        if (!inner.is(Op::For) || !Loop::of(inner).has(Attribute::Vectorized)) return std::nullopt;
        const Loop vector = Loop::of(inner);
        const std::vector<Term> atomics = find_all(vector.body, Op::Atomic);
        if (atomics.size() != 1 || vector.body.contains(task_ops) ||
            constant_extent(vector.range) != vector.copies() || vector.range.begin.reads_memory())
            return std::nullopt;

        const Term update = atomics.front();
        std::vector<Accumulation> sums = Accumulation::match_all(body_of(update), floats);
        const Term rest =
            transform(nest, Op::Atomic, [](Term each) { return nothing(each.context()); });
        const TermSet inside = bound_in(nest);
        const auto is_contended = [&](Term load) { return contended.contains(array_of(load)); };
        const auto stays = [&](const Accumulation& sum) {
            // The operand leaves the atomic statement.
            if (std::ranges::any_of(find_all(sum.operand, Op::Load), is_contended)) return false;
            // An `index` that the program never holds could overflow.
            return sum.store.array.elem() != Elem::Index && !uses(rest, sum.store.array) &&
                   !inside.contains(sum.store.array) && !sum.store.position.reads_memory() &&
                   !uses_any(sum.store.position, inside);
        };
        const auto is_parallel = [](Term each) { return !Loop::of(each).is_serial(); };
        if (sums.empty() || !std::ranges::all_of(sums, stays) ||
            std::ranges::any_of(find_all(vector.body, Op::For), is_parallel))
            return std::nullopt;
        return VectorReduction(nest, vector, std::move(sums));
    }

    Term counter() const { return vector_.variable; }

    Term with_partial_results() {
        const bool is_paired = vector_.body.is(Op::Atomic) && lanes_ % 2 == 0 && lanes_ > 2 &&
                               std::ranges::all_of(sums_, is_narrow_dot_product);
        const int64_t width = is_paired ? lanes_ / 2 : lanes_;
        std::vector<Term> items;
        for (const Accumulation& sum : sums_) {
            partial_.push_back(new_scratch(sum, "partial", width));
            items.push_back(in_lanes(lane_, width, partial_.back().set(lane_, sum.identity())));
        }
        const Term step = is_paired ? paired_step() : plain_step();
        items.push_back(transform(nest_, Op::For,
                                  [&](Term each) { return each == vector_.term() ? step : each; }));
        for (size_t i = 0; i < sums_.size(); i++) add_halvings(sums_[i].op, partial_[i], items);
        items.push_back(final_update());
        return with_scratch(partial_, block(context_, items));
    }

private:
    VectorReduction(Term nest, const Loop& vector, std::vector<Accumulation> sums)
        : context_(nest.context()),
          nest_(nest),
          vector_(vector),
          lanes_(vector.copies()),
          lane_(context_.fresh("lane")),
          sums_(std::move(sums)) {}

    static Scratch new_scratch(const Accumulation& sum, std::string_view role, int64_t size) {
        return Scratch::beside(sum.store.array, role, size);
    }

    Term accumulated(size_t number, Term position, Term operand) const {
        const Scratch& partial = partial_[number];
        return partial.set(position, make(sums_[number].op, {partial.get(position), operand}));
    }

    // The vectorised loop, with these in place of its atomic statement.
    Term doing(const std::function<Term(size_t number, Term lane)>& item) const {
        std::vector<Term> items(sums_.size());
        for (size_t i = 0; i < items.size(); i++)
            items[i] = item(i, vector_.variable - vector_.range.begin);
        return transform(vector_.term(), Op::Atomic, [&](Term) { return block(context_, items); });
    }

    Term plain_step() const {
        return doing([&](size_t i, Term lane) { return accumulated(i, lane, sums_[i].operand); });
    }

    Term paired_step() const {
        std::vector<Scratch> products;
        products.reserve(sums_.size());
        for (const Accumulation& sum : sums_)
            products.push_back(new_scratch(sum, "products", lanes_));
        std::vector<Term> items{
            doing([&](size_t i, Term lane) { return products[i].set(lane, sums_[i].operand); })};
        for (size_t i = 0; i < sums_.size(); i++) {
            const Term pair = context_.fresh("pair", sums_[i].operand.type());
            const Term both_halves = products[i].get(lane_ * 2) + products[i].get(lane_ * 2 + 1);
            items.push_back(
                in_lanes(lane_, lanes_ / 2, let(pair, both_halves, accumulated(i, lane_, pair))));
        }
        return with_scratch(products, block(context_, items));
    }

    // These leave the total in the first element.
    void add_halvings(Op op, const Scratch& partial, std::vector<Term>& items) const {
        for (int64_t left = partial.size; left > 1; left -= left / 2) {
            const Term upper = partial.get(lane_ + (left - left / 2));
            items.push_back(in_lanes(lane_, left / 2,
                                     partial.set(lane_, make(op, {partial.get(lane_), upper}))));
        }
    }

    // If no iteration got as far as the update, the elements need not even exist.
    Term final_update() const {
        Term has_effect = context_.truth(false);
        std::vector<Term> stores;
        for (size_t i = 0; i < sums_.size(); i++) {
            Store store = sums_[i].store;
            const Term total = partial_[i].get(context_.index(0));
            has_effect = either(has_effect, ne(total, sums_[i].identity()));
            store.value =
                make(sums_[i].op, {load(store.array, store.position, store.predicate), total});
            stores.push_back(store.term());
        }
        return if_then(has_effect, atomic(block(context_, stores)));
    }

    Context& context_;
    Term nest_;
    Loop vector_;
    int64_t lanes_;
    Term lane_;
    std::vector<Accumulation> sums_;
    std::vector<Scratch> partial_;
};

// Whether each lane has an element of its own in every array that the loop stores to.
bool lanes_are_apart(const Loop& loop) {
    const TermSet inside = bound_in(loop.body);
    const std::vector<Term> loads = find_all(loop.body, Op::Load);
    const std::vector<Term> stores = find_all(loop.body, Op::Store);
    return std::ranges::all_of(stores, [&](Term written) {
        const Store store = Store::of(written);
        const std::optional<Linear> line = linear_in(store.position, loop.variable);
        const auto is_elsewhere = [&](Term access) {
            return array_of(access) == store.array &&
                   operand_of_sort(access, Sort::Index) != store.position;
        };
        return line && line->coefficient != 0 && !line->rest.reads_memory() &&
               !uses_any(line->rest, inside) && std::ranges::none_of(loads, is_elsewhere) &&
               std::ranges::none_of(stores, is_elsewhere);
    });
}

class Unlocker {
public:
    Unlocker(Compilation& compilation, TermSet reduced)
        : compilation_(compilation), reduced_(std::move(reduced)) {
        for (const Term section : find_all(compilation.pipeline.body, Op::Atomic)) {
            for (const Term each : find_all(section, Op::Store)) contended_.insert(array_of(each));
        }
    }

    Term visit(Term statement) {
        if (!statement.contains(Op::Atomic)) return statement;
        if (statement.is(Op::Atomic)) return is_alone(statement) ? body_of(statement) : statement;
        const std::optional<TermSet> outer = own_;
        if (statement.is(Op::Fork) ||
            (statement.is(Op::For) && Loop::of(statement).has(Attribute::Parallel)))
            own_.emplace();
        if (own_ && statement.is(Op::Allocate)) own_->insert(array_of(statement));
        const Term result =
            compilation_.map_children(statement, [&](Term child) { return visit(child); });
        own_ = outer;
        if (result == statement || !result.is(Op::For)) return result;

        const Loop loop = Loop::of(result);
        if (!loop.has(Attribute::Vectorized) || lanes_are_apart(loop)) return result;
        if (constant_extent(loop.range) == loop.copies() || !reduced_.contains(loop.variable))
            compilation_.warn(compilation_.pipeline.location_of(loop.variable),
                              fmt::format("the loop '{}' stays scalar: its lanes may update one "
                                          "element, in a way that has no partial results",
                                          loop.variable.name()));
        return marked(result, Attribute::Tail);
    }

private:
    bool is_alone(Term section) const {
        const auto is_shared = [&](Term array) {
            return !own_->contains(array) && uses(section, array);
        };
        return !own_ || std::ranges::none_of(contended_, is_shared);
    }

    Compilation& compilation_;
    TermSet reduced_;  // The counters of loops of which some copy keeps partial results.
    TermSet contended_;
    std::optional<TermSet> own_;  // Inside a task, the arrays that it has allocated.
};

}  // namespace

void relax_atomics(Compilation& compilation) {
    Term& body = compilation.pipeline.body;
    const auto calls_out = [](Term section) { return section.contains(Op::Extern); };
    if (!body.contains(Op::Atomic) || !aliased_arrays(body).empty() ||
        std::ranges::any_of(find_all(body, Op::Atomic), calls_out))
        return;
    const TermSet contended = stored_atomically_beside_tasks(body);
    TermSet reduced;
    const std::function<Term(Term)> visit = [&](Term loop) {
        if (!loop.contains(Op::Atomic)) return loop;
        std::optional<VectorReduction> reduction =
            VectorReduction::match(loop, compilation.floats, contended);
        if (reduction) {
            reduced.insert(reduction->counter());
            return reduction->with_partial_results();
        }
        return Loop::of(loop).has(Attribute::Vectorized)
                   ? loop
                   : compilation.rewrite_inside(loop, Op::For, visit);
    };
    body = compilation.rewrite(body, Op::For, visit);
    body = Unlocker(compilation, std::move(reduced)).visit(body);
}

}  // namespace pleat
