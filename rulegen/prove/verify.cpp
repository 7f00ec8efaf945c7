#include "rulegen/prove/verify.h"

#include <fmt/format.h>

#include <set>

#include "core/support/files.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/array_obligation.h"
#include "rulegen/prove/array_tester.h"
#include "rulegen/prove/declared_calls.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/promises.h"
#include "rulegen/prove/statement_obligation.h"
#include "rulegen/prove/statement_tester.h"

namespace pleat {
namespace {

// One rule at one type.
struct Job {
    size_t verdict;
    const RuleInstance* instance;
    Query query;
    std::string script;
};

std::string counterexample_text(const Query& query, const Assignment& values, bool is_lemma) {
    const std::string left = to_string(*evaluate(query.left, values));
    Assignment shown = values;
    const auto fails = shown.extract(replacement_is_undefined(query.left.context()));
    std::string given = to_string(shown);
    std::erase(given, '\'');
    const std::string right =
        fails && fails.mapped().bits != 0 ? "undefined" : to_string(*evaluate(query.right, values));
    const std::string outcome =
        is_lemma ? "the claim is false"
                 : fmt::format("the pattern is {} but the replacement is {}", left, right);
    return given.empty() ? outcome : fmt::format("with {}, {}", given, outcome);
}

using Finding = std::pair<Status, std::string>;

// The model of a rule that Z3 has not proved has unknown functions, so it is no counterexample.
// Trials look for a real one.
Finding judge_array_rule(const RuleInstance& instance, const Answer& answer, Solver& solver) {
    const TestOutcome test = test_array_rule(with_constructors_assumed(instance), solver);
    if (!test.counterexample.empty()) return {Status::Refuted, test.counterexample};
    if (is_elementwise(instance)) {
        const bool is_doubted = answer.has_abstract_model || answer.verdict == Verdict::No;
        return {Status::Unknown, is_doubted ? "Z3 doubts it, and no generated array shows why"
                                            : "Z3 reached its limit"};
    }
    if (const std::optional<BrokenPromise> promise = broken_promise(instance, solver))
        return {promise->is_certain ? Status::Refuted : Status::Unknown, promise->text};
    if (test.is_thorough) return {Status::Tested, ""};
    return {Status::Unknown, "it can only be tested, and trials do not reach all its cases"};
}

Finding judge_statement_rule(const RuleInstance& instance, const Answer& answer, Solver& solver) {
    const TestOutcome test = test_statement_rule(with_constructors_assumed(instance), solver);
    if (!test.counterexample.empty()) return {Status::Refuted, test.counterexample};
    if (!answer.has_abstract_model && answer.verdict != Verdict::No)
        return {Status::Unknown, "Z3 reached its limit"};
    if (is_only_sketched(instance) && test.is_thorough) return {Status::Tested, ""};
    return {Status::Unknown, "Z3 doubts it, and no generated program shows why"};
}

Finding decide(const Job& job, bool is_lemma, Solver& solver) {
    const Answer answer = solver.decide(job.query, Effort::Proving);
    if (answer.verdict == Verdict::Yes) return {Status::Proved, ""};
    if (is_about_effects(*job.instance)) return judge_statement_rule(*job.instance, answer, solver);
    if (job.instance->is_about_arrays()) return judge_array_rule(*job.instance, answer, solver);
    if (answer.verdict == Verdict::No)
        return {Status::Refuted, counterexample_text(job.query, answer.counterexample, is_lemma)};
    return {Status::Unknown, answer.has_abstract_model
                                 ? "it rests on a function that the prover knows nothing "
                                   "about, or fails only beyond 64 bits"
                                 : "Z3 reached its limit"};
}

// Trials see the rule itself, of which the query may say little.
std::string trials_key(const RuleInstance& instance, const std::string& script) {
    std::string key = fmt::format("trials {}\n{}", trials_version, script);
    for (const Term part : {instance.pattern, instance.replacement, instance.guard}) {
        for (const Term each : post_order(plain(part))) {
            const bool is_named = info(each.op()).has(trait::Named);
            key +=
                fmt::format("{} {} {} {}\n", info(each.op()).enumerator, name_of(each.type()),
                            is_named ? each.name() : std::to_string(each.payload()), each.hash());
        }
    }
    return key;
}

// `u8`, or with more types `u8.U.u16`.
std::string file_name_of(const RuleInstance& instance) {
    std::string name = instance.typing();
    std::erase(name, ' ');
    std::ranges::replace_if(
        name, [](char c) { return c == ',' || c == '='; }, '.');
    return name;
}

void record(RuleVerdict& verdict, const Job& job, Status status, const std::string& detail) {
    if (status <= verdict.status) return;
    verdict.status = status;
    verdict.detail =
        status == Status::Tested ? "" : fmt::format("at {}, {}", job.instance->typing(), detail);
}

void doubt_users_of_failed_lemmas(std::vector<RuleVerdict>& verdicts) {
    std::set<std::string> failed;
    for (const RuleVerdict& verdict : verdicts) {
        if (verdict.rule->is_lemma && verdict.status != Status::Proved)
            failed.insert(verdict.rule->name);
    }
    for (RuleVerdict& verdict : verdicts) {
        for (const std::string& lemma : verdict.rule->lemmas) {
            if (!failed.contains(lemma) || verdict.status >= Status::Unknown) continue;
            verdict = {verdict.rule, Status::Unknown,
                       fmt::format("it uses the lemma '{}', which is not proved", lemma)};
        }
    }
}

}  // namespace

std::vector<RuleVerdict> verify(const RuleBook& book, const VerifyOptions& options) {
    std::vector<RuleVerdict> verdicts;
    std::vector<Job> jobs;
    std::vector<size_t> tested;
    Solver writer;
    for (const RulesetText& ruleset : book.rulesets) {
        for (const Rule& rule : ruleset.rules) {
            for (const RuleInstance& instance : rule.instances) {
                const Query query = obligation(instance);
                const std::string script = writer.smt_lib(query);
                if (!options.dump_folder.empty()) {
                    write_file(options.dump_folder / fmt::format("{}.{}.{}.smt2", ruleset.name,
                                                                 rule.name, file_name_of(instance)),
                               script);
                }
                if (options.cache.holds(script)) continue;
                if (options.cache.holds(trials_key(instance, script))) {
                    tested.push_back(verdicts.size());
                } else {
                    jobs.push_back({verdicts.size(), &instance, query, script});
                }
            }
            verdicts.push_back({&rule, Status::Proved, ""});
        }
    }

    // Every child starts from this unused solver, so a verdict does not depend on the other rules.
    Solver solver;
    std::vector<std::optional<std::string>> results(jobs.size());
    size_t finished = 0;
    const auto work = [&](size_t number) {
        const RuleVerdict& so_far = verdicts[jobs[number].verdict];
        if (so_far.status == Status::Refuted) return std::string();
        const auto [status, detail] = decide(jobs[number], so_far.rule->is_lemma, solver);
        return static_cast<char>(status) + detail;
    };
    run_isolated(jobs.size(), options.limits, work,
                 [&](size_t number, const std::optional<std::string>& result) {
                     results[number] = result;
                     if (result && result->starts_with(static_cast<char>(Status::Proved)))
                         options.cache.add(jobs[number].script);
                     if (result && result->starts_with(static_cast<char>(Status::Tested)))
                         options.cache.add(trials_key(*jobs[number].instance, jobs[number].script));
                     if (result && result->starts_with(static_cast<char>(Status::Refuted)))
                         verdicts[jobs[number].verdict].status = Status::Refuted;
                     if (options.progress) options.progress(++finished, jobs.size());
                 });

    // In the order of the jobs, so that the first type at fault is the one reported.
    for (RuleVerdict& verdict : verdicts) verdict.status = Status::Proved;
    for (const size_t each : tested) verdicts[each].status = Status::Tested;
    for (size_t i = 0; i < jobs.size(); i++) {
        RuleVerdict& verdict = verdicts[jobs[i].verdict];
        if (!results[i]) {
            record(
                verdict, jobs[i], Status::Unknown,
                fmt::format("the prover was stopped; it may use {} s", options.limits.cpu_seconds));
        } else if (!results[i]->empty()) {
            record(verdict, jobs[i], static_cast<Status>(results[i]->front()),
                   results[i]->substr(1));
        }
    }
    doubt_users_of_failed_lemmas(verdicts);
    return verdicts;
}

}  // namespace pleat
