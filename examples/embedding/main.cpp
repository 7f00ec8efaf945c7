// usage: tone FILTER KNOB SAMPLE...
#include <pleat/compiler.h>
#include <pleat/kernel.h>

#include <iostream>

#include "front_end.h"
#include "tone_rules.h"

namespace {

bool has_headroom(pleat::Reasoner& reasoner, const std::vector<pleat::Expr>& bytes) {
    const auto most = [&](pleat::Expr byte) {
        return reasoner.constant_bounds(byte).high.value_or(255);
    };
    return most(bytes[0]) + most(bytes[1]) <= 255;
}

// A pass. The knob is set before the filter is compiled, so the rules may as well see its value.
void pin_knob(pleat::Program& program, int value) {
    const pleat::Expr setting = program.reasoner().parse("u8(" + std::to_string(value) + ")");
    int uses = 0;
    program.rewrite([&](pleat::Expr each) {
        if (each.name() != "knob") return each;
        uses++;
        return setting;
    });
    program.remark(uses > 0 ? "the knob is " + setting.str() : "the knob is not used");
}

void narrow(pleat::Program& program) {
    program.rewrite("simplify");
    program.rewrite("narrow");
    std::cout << program.str();
}

void run(const std::vector<std::string>& arguments) {
    const pleat::Rules rules = tone_rules({{"has_headroom", has_headroom}});
    const int knob = std::stoi(arguments[1]);
    pleat::Program program(translate(arguments[0], rules), rules);

    pleat::Compiler compiler;
    compiler.add_pass("pin_knob", "build_loops",
                      [&](pleat::Program& each) { pin_knob(each, knob); });
    compiler.add_pass("narrow", "build_loops", narrow);
    compiler.lower(program);
    for (const auto& [pass, place, message] : program.remarks())
        std::cout << pass << ": " << message << "\n";

    pleat::Kernel kernel(program);
    kernel.set("knob", knob);
    auto sample = arguments.begin() + 2;
    for (uint8_t& each : kernel.input<uint8_t>("samples", {arguments.end() - sample}))
        each = std::stoi(*sample++);
    kernel.run();
    for (const int each : kernel.output<uint8_t>("filtered")) std::cout << each << " ";
    std::cout << "\n";
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 4) throw std::runtime_error("usage: tone FILTER KNOB SAMPLE...");
    run({argv + 1, argv + argc});
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
