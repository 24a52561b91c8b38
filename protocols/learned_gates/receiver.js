// The forward pass, written apart from the Python kernels so that each checks the other.
"use strict";

const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0);
const times = (row, matrix) => matrix[0].map((_, column) => dot(row, matrix.map((line) => line[column])));
const scaled = (factor, row) => row.map((value) => factor * value);
const added = (...rows) => rows[0].map((_, index) => rows.reduce((sum, row) => sum + row[index], 0));
const unit = (row) => scaled(1 / Math.hypot(...row), row);

// Twelve gate logits and one threshold logit.
function squash(logits) {
  const gate = logits.slice(0, -1);
  const largest = Math.max(...gate);
  return { gate: unit(gate.map((logit) => Math.exp(logit - largest))), threshold: 0.15 * Math.tanh(logits.at(-1)) };
}

// Knows its weights, its commands and the replies. It is never given the memory.
class Receiver {
  constructor(weights, wiring, openingReply) {
    Object.assign(this, { weights, wiring });
    this.hidden = added(scaled(openingReply, weights.opening_reply), weights.opening_bias).map(Math.tanh);
  }

  command(read, randomLogits) {
    const { weights, wiring, hidden } = this;
    const schedule = [...weights.gate_schedule[read], weights.threshold_schedule[read]];
    const context = added(schedule, [...times(hidden, weights.gate_head), dot(hidden, weights.threshold_head)]);
    const logits = { context, schedule, random: randomLogits, zero: scaled(0, schedule) };
    this.context = squash(context);
    this.applied = { gate: squash(logits[wiring.gate]).gate, threshold: squash(logits[wiring.threshold]).threshold };
    return this.applied;
  }

  hear(reply) {
    const { weights, applied, context } = this;
    this.hidden = added(
      times(this.hidden, weights.recurrence),
      times(applied.gate, weights.applied_gate),
      times(context.gate, weights.context_gate),
      scaled(10 * applied.threshold, weights.applied_threshold),
      scaled(10 * context.threshold, weights.context_threshold),
      scaled(reply, weights.reply),
      weights.bias,
    ).map(Math.tanh);
  }

  estimate() {
    return scaled(0.1, added(times(this.hidden, this.weights.decoder), this.weights.decoder_bias));
  }
}

// One receiver reading one memory. `reads` starts with the opening read.
class Trajectory {
  constructor(weights, wiring, episode) {
    Object.assign(this, { wiring, episode, budget: weights.gate_schedule.length, reads: [] });
    this.memory = scaled(wiring.erased ? 0 : 1, episode.state);
    const opening = this.measure({ gate: unit(this.memory.map(() => 1)), threshold: 0 }, 0);
    this.receiver = new Receiver(weights, wiring, opening);
  }

  get remaining() {
    return this.budget + 1 - this.reads.length;
  }

  measure({ gate, threshold }, backAction) {
    const signal = dot(gate, this.memory);
    const reading = signal + this.episode.noise[this.reads.length];
    const reply = this.wiring.graded ? 10 * reading : reading > threshold ? 1 : -1;
    this.memory = added(this.memory, scaled(-backAction * signal, gate));
    this.reads.push({ gate, threshold, reading, reply });
    return reply;
  }

  read() {
    if (this.remaining === 0) throw new RangeError(`All ${this.budget} reads are spent.`);
    const index = this.reads.length - 1;
    this.receiver.hear(this.measure(this.receiver.command(index, this.episode.random_logits[index]), 0.25));
  }

  ask(question) {
    return dot(question, this.receiver.estimate());
  }
}

// Everything that the Python side compares.
function replay(weights, wiring, episode) {
  const trajectory = new Trajectory(weights, wiring, episode);
  while (trajectory.remaining > 0) trajectory.read();
  const before = JSON.stringify(trajectory);
  const answers = episode.questions.map((question) => trajectory.ask(question));
  let refusesExtraRead = false;
  try {
    trajectory.read();
  } catch (error) {
    refusesExtraRead = error instanceof RangeError;
  }
  return {
    gates: trajectory.reads.slice(1).map((read) => read.gate),
    thresholds: trajectory.reads.slice(1).map((read) => read.threshold),
    replies: trajectory.reads.map((read) => read.reply),
    estimates: trajectory.receiver.estimate(),
    memory: trajectory.memory,
    answers,
    refuses_extra_read: refusesExtraRead,
    unchanged: JSON.stringify(trajectory) === before,
  };
}
