#include "passes/arrays/normalise.h"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <utility>

#include "passes/stages/inline.h"

namespace pleat {
namespace {

using Meanings = boost::unordered_flat_map<Term, Term, std::hash<Term>>;

constexpr int most_nested_views = 2000;
constexpr int deepest_call = 2000;
constexpr int deepest_function = 32;
constexpr size_t most_speculated = 64;

int view_depth(Term view) {
    int depth = 0;
    for (; is_view(view.op()); depth++) view = source_of(view);
    return depth;
}

// Whether a branch can be a `select`, which vectors can make: what only one arm computes is little,
// and cannot fail.
bool is_cheap_choice(Term condition, const std::array<Body, 2>& arms) {
    if (!arms[0].items.empty() || !arms[1].items.empty()) return false;
    std::array<TermSet, 2> computed;
    for (size_t i = 0; i < arms.size(); i++) {
        if (std::ranges::any_of(arms[i].results, rank_of)) return false;
        const std::vector<Term> terms =
            post_order(appended(list(condition.context(), arms[i].results), condition));
        computed[i].insert(terms.begin(), terms.end());
    }
    size_t speculated = 0;
    for (size_t i = 0; i < arms.size(); i++) {
        for (const Term each : computed[i]) {
            if (computed[1 - i].contains(each)) continue;
            const bool may_overflow = each.elem() == Elem::Index && each.op() >= Op::Add &&
                                      each.op() <= Op::Abs && !each.is(Op::Min) &&
                                      !each.is(Op::Max);
            if (may_overflow || is_transcendental(each.op()) || ++speculated > most_speculated)
                return false;
        }
    }
    return true;
}

class Normaliser {
public:
    Normaliser(Compilation& compilation, UsersOperators operators)
        : compilation_(compilation),
          pipeline_(compilation.pipeline),
          context_(compilation.context()),
          operators_(operators),
          stored_stages_(stages_with_storage(pipeline_)),
          terms_before_(context_.term_count()) {
        for (const auto& [variable, shape] : pipeline_.inputs) {
            if (!shape.empty()) values_[variable] = whole(variable, shape);
            for (const Term size : shape) compilation.facts().assume(0 <= size);
        }
    }

    Body body(const std::function<Values()>& fill) {
        const FactScope facts(compilation_.facts());
        std::vector<Term> outer = std::exchange(items_, {});
        const size_t mark = computed_order_.size();
        Values results = fill();
        for (; computed_order_.size() > mark; computed_order_.pop_back())
            computed_.erase(computed_order_.back());
        return {std::exchange(items_, std::move(outer)), std::move(results)};
    }

    void add(Term item) {
        switch (item.op()) {
        case Op::Bind: return add_binding(binders_of(item), item[1]);
        case Op::Check: return add_check(with_operands(item, each_value(item.operands())));
        case Op::Define: return add_stage(item);
        case Op::Emit: {
            Values operands = each_value(item.operands().subspan(1));
            operands.insert(operands.begin(), item[0]);
            return items_.push_back(with_operands(item, operands));
        }
        default:
            items_.push_back(
                with_operands(item, std::array{value(item[0]), listed(item[1]), value(item[2])}));
        }
    }

private:
    [[noreturn]] void fail(const std::string& message, const std::string& hint) const {
        throw Error(pipeline_.location_of(naming_), message, hint);
    }

    Term simplified(Term scalar) {
        return scalar.arity() == 0 ? scalar : compilation_.simplify(scalar);
    }

    // Names.

    void set(Term variable, Term value) {
        const auto [entry, is_new] = values_.try_emplace(variable, value);
        const bool changes =
            is_new ? pure_.contains(variable) : std::exchange(entry->second, value) != value;
        if (changes && rank_of(variable) == 0) pure_ = Meanings();
    }

    // An array keeps the sizes that its name was given, which a check has found equal to its own.
    void abbreviate(Term binder, Term value) {
        const Shape shape = shape_of(value);
        for (size_t d = 0; d < shape.size(); d++) {
            const Term given = size(binder[d + 1]);
            if (given != collected_size(shape[d]))
                value = array_op(Op::Slice, {value, context_.index(static_cast<int64_t>(d)),
                                             context_.index(0), given});
        }
        set(variable_of(binder), value);
    }

    Term new_variable(Term model, Type type) {
        const Term variable = taken_.insert(model).second && model.type() == type
                                  ? model
                                  : context_.fresh(model.name(), type);
        taken_.insert(variable);
        const auto declared = pipeline_.declared_at.find(model);
        if (variable != model || declared == pipeline_.declared_at.end())
            pipeline_.declared_at[variable] =
                pipeline_.location_of(declared == pipeline_.declared_at.end() ? naming_ : model);
        return variable;
    }

    Values parameters(Terms binders) {
        Values all;
        for (const Term binder : binders) {
            set(variable_of(binder),
                all.emplace_back(
                    whole(new_variable(variable_of(binder), binder.type()), sizes_of(binder))));
        }
        return all;
    }

    // Scalars.

    Term scalar(Term root, bool checks_reads = false) {
        if (root.arity() == 0) return values_.contains(root) ? values_.at(root) : root;
        Meanings reading;

        // A rule may leave an array operation inside arithmetic.
        const auto is_open = [&](Term each) {
            if (is_array_op(each.op())) reading[each] = value(each);
            return each.reads_memory() && !is_array_op(each.op());
        };
        for (const Term term : post_order(root, is_open)) {
            if (!term.is(Op::Read)) continue;
            Values coordinates;
            for (const Term each : coordinates_of(term))
                coordinates.push_back(simplified(resolved(each, reading)));
            reading[term] = read_of(term[0], coordinates, checks_reads);
        }

        return resolved(root, reading);
    }

    Term resolved(Term root, Meanings& reading) {
        const auto memo = [&](Term term) -> Meanings& {
            return term.reads_memory() ? reading : pure_;
        };
        for (const Term term :
             post_order(root, [&](Term each) { return !memo(each).contains(each); })) {
            Values operands;
            for (const Term each : term.operands()) operands.push_back(memo(each).at(each));
            Term result = term.is(Op::Var) && values_.contains(term)
                              ? values_.at(term)
                              : with_operands(term, operands);
            if (term.is(Op::Part)) result = part(operands[0], term.payload());
            if (result.is(Op::Part)) result = named_read(result);
            memo(term)[term] = result;
        }
        return memo(root).at(root);
    }

    // No facts go into a size, since it outlives them: a result has its sizes even if it is empty.
    Term size(Term term) { return collected_size(scalar(term)); }

    Shape sizes_of(Term binder) {
        Shape shape = shape_of(binder);
        for (Term& each : shape) each = size(each);
        return shape;
    }

    Term read_of(Term array, const Values& coordinates, bool is_checked) {
        if (const auto view = values_.find(array); view != values_.end()) {
            const Shape shape = is_checked ? shape_of(view->second) : Shape();
            for (size_t d = 0; d < shape.size(); d++)
                add_check(bounds_check(coordinates[d], shape[d],
                                       fmt::format("of '{}', which a stage reads,", array.name())));
            return element_of(view->second, coordinates);
        }
        const Term access = read(array, coordinates);
        const auto stage = inlined_stages_.find(array);
        if (stage == inlined_stages_.end())
            return access.elem() == Elem::Tuple ? access : named_read(access);
        if (!computed_.contains(access)) remember(access, stage_value(stage->second, coordinates));
        return computed_.at(access);
    }

    Term stage_value(const Define& stage, const Values& coordinates) {
        if (open_stages_++ == 0) terms_before_stage_ = context_.term_count();
        // Stages share the names of their coordinates, so those of a reader are put back.
        const std::vector<Term>& names = stage.coordinates;
        Values outer;
        for (size_t d = 0; d < names.size(); d++) {
            outer.push_back(values_.contains(names[d]) ? values_.at(names[d]) : names[d]);
            set(names[d], coordinates[d]);
        }
        const Term value = scalar(stage.value, true);
        for (size_t d = 0; d < names.size(); d++) set(names[d], outer[d]);
        open_stages_--;
        require_room_to_inline(pipeline_, stage.array, terms_before_stage_);
        require_room();
        return value;
    }

    Term element_of(Term view, const Values& coordinates) {
        const Term found = element(view, coordinates);
        return found.is(Op::Read) ? named_read(simplified(found)) : found;
    }

    Term named_read(Term access) {
        if (!computed_.contains(access)) {
            const Term name = read_name_ ? std::exchange(read_name_, {})
                                         : context_.fresh("element", access.type());
            remember(access, new_variable(name, access.type()));
            items_.push_back(binding(computed_.at(access), access));
        }
        return computed_.at(access);
    }

    void remember(Term term, Term value) {
        computed_[term] = value;
        computed_order_.push_back(term);
    }

    void require_room() const {
        if (context_.term_count() - terms_before_ > most_inlined_terms * 4)
            fail(fmt::format("writing out functions and stages here makes more than {} terms",
                             most_inlined_terms * 4),
                 "give a stage that this reads a schedule such as compute_root");
    }

    // Items.

    void add_check(Term check) {
        const Term condition = simplified(check[0]);
        if (condition.is_constant(1) || computed_.contains(condition)) return;
        remember(condition, condition);
        items_.push_back(with_operand(check, 0, condition));
        compilation_.facts().assume(condition);
    }

    void add_binding(Terms binders, Term value) {
        const Term outer = naming_;
        if (!binders.empty() && pipeline_.declared_at.contains(variable_of(binders[0])))
            naming_ = variable_of(binders[0]);
        if (binders.size() == 1 && (value.is(Op::Read) || value.is(Op::Part)) &&
            find_all(value, Op::Read).size() == 1)
            read_name_ = binders[0];
        const Values results = values(value, binders);
        read_name_ = {};
        for (size_t i = 0; i < binders.size(); i++) {
            if (rank_of(binders[i]) == 0) set(binders[i], results[i]);
        }
        for (size_t i = 0; i < binders.size(); i++) {
            if (rank_of(binders[i]) > 0) abbreviate(binders[i], results[i]);
        }
        naming_ = outer;
    }

    // A stage reads only arrays that have names, so a view that it reads keeps its `Bind`.
    void add_stage(Term item) {
        if (!stored_stages_.contains(item[1])) inlined_stages_[item[1]] = Define::of(item);
        TermMap<Term> renamed;
        for (const Term variable : free_variables(item.last())) {
            const auto found = values_.find(variable);
            if (found == values_.end() || uses(item[0], variable)) continue;
            if (rank_of(variable) > 0 && !found->second.is(Op::Whole)) {
                const Term view = found->second;
                set(variable, named(view, std::array{variable})[0]);
            }
            renamed[variable] = variable_of(values_.at(variable));
        }
        items_.push_back(substitute(item, renamed));
    }

    Values named(Term operation, Terms models) {
        Values binders = binders_for(operation, [&](size_t result, Type type) {
            return new_variable(
                models.empty() ? context_.fresh(result_name_, type) : variable_of(models[result]),
                type);
        });
        // A result keeps the sizes that it was given. Those of a filter name its count.
        for (size_t i = models.size(); i-- > 0;) {
            if (rank_of(models[i]) == 0) set(models[i], binders[i]);
            if (models[i].is(Op::Whole)) binders[i] = whole(binders[i][0], sizes_of(models[i]));
        }
        items_.push_back(binding(binders, operation));
        if (is_count(operation, binders.size() - 1))
            compilation_.facts().assume(0 <= binders.back());
        return binders;
    }

    // Values.

    Term value(Term term) { return values(term, {})[0]; }
    Term listed(Term terms) { return list(context_, each_value(terms.operands())); }
    Values each_value(Terms terms) {
        Values all;
        for (const Term each : terms)
            all.push_back(rank_of(each) > 0 || is_array_op(each.op()) ? value(each)
                                                                      : simplified(scalar(each)));
        return all;
    }

    Values inlined(Term body) {
        const Body parts = Body::of(body);
        for (const Term item : parts.items) add(item);
        return each_value(parts.results);
    }

    Values call(Term function, const Values& arguments) {
        if (++calls_ > deepest_call)
            fail(fmt::format("functions are nested more than {} deep", deepest_call), "");
        require_room();
        for (size_t i = 0; i < function[0].arity(); i++) {
            if (rank_of(arguments[i]) == 0) set(function[0][i], arguments[i]);
        }
        for (size_t i = 0; i < function[0].arity(); i++) {
            if (rank_of(arguments[i]) > 0) abbreviate(function[0][i], arguments[i]);
        }
        Values results = inlined(function[1]);
        calls_--;
        return results;
    }

    // With a range, the first parameter counts through it.
    Term function(Terms binders, std::optional<Range> range,
                  const std::function<Values(Term first)>& fill) {
        if (++functions_ > deepest_function)
            fail(fmt::format("array operations are nested more than {} deep", deepest_function),
                 "compute inner ones first, with let");
        const Values own = parameters(binders);
        const Body inside = body([&] {
            if (range) compilation_.facts().assume(range->holds(own[0]));
            return fill(own[0]);
        });
        functions_--;
        return Function{own, inside}.term(context_);
    }

    Term function(Term lambda, std::optional<Range> range = std::nullopt) {
        return function(lambda[0].operands(), range, [&](Term) { return inlined(lambda[1]); });
    }

    Term view(Term term) {
        if (term.is(Op::Whole)) return values_.at(term[0]);
        Values operands;
        for (size_t i = 0; i < term.arity(); i++) {
            const bool is_source = i == (term.is(Op::Replicate) ? 1 : 0) && !term.is(Op::Iota);
            operands.push_back(is_source ? each_value(term.operands().subspan(i, 1))[0]
                                         : size(term[i]));
        }
        if (term.is(Op::At) && rank_of(term) == 0) return element_of(operands[0], {operands[2]});
        if (term.is(Op::At) && term[1].is_constant(0)) return row(operands[0], operands[2]);
        const Term result = with_operands(term, operands);
        if (view_depth(result) > most_nested_views)
            fail(fmt::format("views are nested more than {} deep", most_nested_views),
                 "copy one with map");
        return result;
    }

    // Adds the items that compute the term. New results are named after `models`.
    Values values(Term term, Terms models) {
        if (!is_array_op(term.op())) return {scalar(term)};
        if (is_view(term.op())) return {view(term)};
        Term operation;
        switch (term.op()) {
        case Op::Body: return inlined(term);
        case Op::Apply: return call(term[0], each_value(term.operands().subspan(1)));
        case Op::Branch: return branch(term, models);
        case Op::Running: operation = with_operand(openings_.at(term), 2, listed(term[2])); break;
        case Op::Sweep: operation = sweep(term); break;
        case Op::With:
            operation = with_operands(term, std::array{value(term[0]), listed(term[1]),
                                                       each_value(term.operands().last(1))[0]});
            break;
        case Op::Repeat: {
            const Values range = each_value(term.operands().subspan(2));
            const Term first = listed(term[1]);
            const Term step = function(term[0], Range{range[0], range[1]});
            operation = with_operands(term, std::array{step, first, range[0], range[1]});
            break;
        }
        case Op::Higher:
            if (operators_ == UsersOperators::Expand) return expanded(term, models);
            [[fallthrough]];
        case Op::Accumulate: {
            Values operands = each_value(term.operands().subspan(1));
            operands.insert(operands.begin(), function(term[0]));
            operation = with_operands(term, operands);
            break;
        }
        default: operation = as_sweep(term);
        }
        const Term outer = naming_;
        if (models.empty() && term[0].is(Op::Lambda) &&
            pipeline_.declared_at.contains(variable_of(term[0][0][0])))
            naming_ = variable_of(term[0][0][0]);
        result_name_ = result_name(term);
        Values binders = named(operation, models);
        naming_ = outer;
        return binders;
    }

    Values expanded(Term use, Terms models) {
        if (++calls_ > deepest_call)
            fail(fmt::format("the operator '{}' expands without end", use.name()), "");
        Term meaning;
        try {
            meaning = (*context_.higher_order(use.symbol()))(use);
        } catch (const Error& error) {
            throw Error(pipeline_.location_of(variable_of(use[0][0][0])),
                        error.diagnostics()[0].message, error.diagnostics()[0].hint);
        }
        Values results = values(meaning, models);
        calls_--;
        return results;
    }

    Values branch(Term term, Terms models) {
        const Term condition = collected_size(scalar(term[0]));
        const Term decided = simplified(condition);
        if (decided.is(Op::Const)) return inlined(term[decided.is_constant(1) ? 1 : 2]);
        const auto arm = [&](size_t number) {
            return body([&] {
                compilation_.facts().assume(number == 1 ? decided : negation(decided));
                return inlined(term[number]);
            });
        };
        const std::array arms{arm(1), arm(2)};
        if (is_cheap_choice(decided, arms)) {
            Values chosen(arms[0].results.size());
            for (size_t i = 0; i < chosen.size(); i++)
                chosen[i] = select(decided, arms[0].results[i], arms[1].results[i]);
            return chosen;
        }
        result_name_ = result_name(term);
        return named(with_operands(term, std::array{condition, arms[0].term(context_),
                                                    arms[1].term(context_)}),
                     models);
    }

    // A sink or scan with those operands done that are the same throughout the sweep.
    Term opening(Term sink) {
        if (sink.is(Op::Scattered)) return with_operand(sink, 0, value(sink[0]));
        if (sink.is(Op::Each) || sink.is(Op::Kept)) return sink;
        sink = with_operand(sink, 1, listed(sink[1]));
        if (sink.is(Op::Binned)) sink = with_operand(sink, 3, size(sink[3]));
        return with_operand(sink, 0, function(sink[0]));
    }

    Term completed(Term sink) {
        Values operands = values_of(sink.operands());
        for (size_t i = 0; i < operands.size(); i++) {
            const bool is_open = sink.is(Op::Each) || sink.is(Op::Kept) || i == 2 ||
                                 i == (sink.is(Op::Scattered) ? 1 : 4);
            if (is_open)
                operands[i] = sink[i].is(Op::List) ? listed(sink[i])
                                                   : each_value(sink.operands().subspan(i, 1))[0];
        }
        return with_operands(sink, operands);
    }

    Term swept(Term index, Term width, const std::function<Values(Term index)>& sinks) {
        return array_op(Op::Sweep,
                        {function({&index, 1}, Range{context_.index(0), width}, sinks), width});
    }

    Term sweep(Term term) {
        Body inside = Body::of(term[0][1]);
        for (Term& sink : inside.results) sink = opening(sink);
        for (const Term item : inside.items) {
            if (binds_result_of(item, Op::Running)) openings_[item[1]] = opening(item[1]);
        }
        return swept(term[0][0][0], size(term[1]), [&](Term) {
            for (const Term item : inside.items) add(item);
            for (Term& sink : inside.results) sink = completed(sink);
            return inside.results;
        });
    }

    Term as_sweep(Term term) {
        const Op op = term.op();
        const bool is_plain = op == Op::Map || op == Op::Filter;
        const Term target = op == Op::Scatter ? value(term[0]) : Term();
        const Values inputs =
            each_value(is_plain || target ? term.operands().subspan(1) : term[2].operands());
        const Term indices = op == Op::Hist ? value(term[4]) : Term();
        const Term start = is_plain || target
                               ? Term()
                               : opening(context_.make(op == Op::Hist ? Op::Binned : Op::Total,
                                                       Elem::None, term.operands()));
        const Term width = collected_size(shape_of(indices ? indices : inputs[0])[0]);
        return swept(context_.fresh("i"), width, [&](Term index) {
            Values rows;
            for (const Term input : inputs) {
                if (is_plain) read_name_ = variable_of(term[0][0][rows.size()]);
                rows.push_back(rank_of(input) == 1 ? element_of(input, {index})
                                                   : row(input, index));
                read_name_ = {};
            }
            if (op == Op::Scatter)
                return Values{array_op(Op::Scattered, {target, rows[0], rows[1]})};
            if (op == Op::Filter) {
                rows.insert(rows.begin(), call(term[0], rows)[0]);
                return Values{array_op(Op::Kept, rows)};
            }
            const Term sink = is_plain ? Term() : with_operand(start, 2, list(context_, rows));
            if (op == Op::Reduce) return Values{sink};
            if (op == Op::Hist) return Values{with_operand(sink, 4, element_of(indices, {index}))};
            result_name_ = "prefix";
            Values results = op == Op::Map ? call(term[0], rows)
                                           : named(array_op(Op::Running, sink.operands()), {});
            for (Term& each : results) each = array_op(Op::Each, {each});
            return results;
        });
    }

    Compilation& compilation_;
    Pipeline& pipeline_;
    Context& context_;
    UsersOperators operators_;
    TermSet stored_stages_;
    size_t terms_before_;
    size_t terms_before_stage_ = 0;  // The outermost that is being inlined.

    std::vector<Term> items_;  // Of the innermost body.
    Meanings values_;          // What each variable of the old code stands for.
    Meanings pure_;            // Likewise its scalars that read no memory.
    Meanings computed_;        // The reads and conditions that are in scope in the new code.
    std::vector<Term> computed_order_;
    Meanings openings_;
    TermMap<Define> inlined_stages_;
    boost::unordered_flat_set<Term, std::hash<Term>> taken_;
    Term naming_ = context_.index(0);  // The nearest variable that has a place in the text.
    Term read_name_;
    std::string_view result_name_;
    int open_stages_ = 0;
    int calls_ = 0;
    int functions_ = 0;
};

}  // namespace

void normalise(Compilation& compilation, UsersOperators operators) {
    const FactScope facts(compilation.facts());
    Normaliser normaliser(compilation, operators);
    const Body body = normaliser.body([&] {
        for (const Term item : top_level(compilation.pipeline).items) normaliser.add(item);
        return Values();
    });
    compilation.pipeline.body =
        block(compilation.context(), without_unused(compilation.context(), body).items);
}

}  // namespace pleat
