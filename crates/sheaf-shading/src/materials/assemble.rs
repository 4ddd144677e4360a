//! Turns a graph into instructions: drops dead nodes, packs parameters and assigns registers.
//!
//! Invariant: operations keep the graph's order, parameters are loaded just before their first
//! use, and a register is free again after its last reader.

use sheaf_kernel::shader::{Instruction, MAX_INPUTS, MAX_OUTPUTS, OPERANDS, Op};

use sheaf_scene::TextureId;

use super::Excess;
use super::graph::{Graph, Node, Wire};

/// A program, and one material's constants for it.
pub struct Assembly {
    pub code: Vec<Instruction>,
    pub constants: Vec<[f32; 4]>,
    /// The register of each result.
    pub results: Vec<u8>,
    /// The code in runs; or none, if no instruction has an origin.
    pub runs: Vec<Run>,
}

/// Some instructions in a row that come from one texture.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// How many they are.
    pub count: u32,
    /// That texture, unless it is not told apart.
    pub origin: Option<TextureId>,
}

/// An instruction before it has registers.
struct Step<'a> {
    op: Op,
    inputs: &'a [Wire],
    outputs: [Option<Wire>; MAX_OUTPUTS],
    origin: Option<TextureId>,
}

/// The program that computes `results`.
pub fn assemble(graph: &Graph, results: &[Wire]) -> Result<Assembly, Excess> {
    let mut readers = count_readers(graph, results);
    let (steps, constants) = schedule(graph, results, &readers);

    let is_told = steps.iter().any(|step| step.origin.is_some());
    let runs = steps
        .chunk_by(|a, b| a.origin == b.origin)
        .filter(|_| is_told)
        .map(|run| Run { count: run.len() as u32, origin: run[0].origin })
        .collect();
    let mut pool = Pool::default();
    let mut homes = vec![0; readers.len()];
    let mut code = Vec::with_capacity(steps.len());
    for Step { op, inputs, outputs, .. } in steps {
        let mut instruction =
            Instruction { op, inputs: [0; MAX_INPUTS], outputs: [0; MAX_OUTPUTS] };
        for (register, wire) in instruction.inputs.iter_mut().zip(inputs) {
            *register = homes[wire.index()];
            readers[wire.index()] -= 1;
            if readers[wire.index()] == 0 {
                pool.free.push(*register);
            }
        }
        let written = &mut instruction.outputs[..op.output_count()];
        for register in written.iter_mut() {
            *register = pool.take()?;
        }
        for (&register, wire) in written.iter().zip(outputs) {
            match wire.filter(|wire| readers[wire.index()] > 0) {
                Some(wire) => homes[wire.index()] = register,
                None => pool.free.push(register),
            }
        }
        code.push(instruction);
    }
    let results = results.iter().map(|wire| homes[wire.index()]).collect();
    Ok(Assembly { code, constants, results, runs })
}

fn is_live(node: usize, readers: &[u32]) -> bool {
    Wire::outputs(node).iter().any(|wire| readers[wire.index()] > 0)
}

/// How often each wire is read, by the results and by what they depend on.
fn count_readers(graph: &Graph, results: &[Wire]) -> Vec<u32> {
    let mut readers = vec![0; graph.nodes().len() * MAX_OUTPUTS];
    results.iter().for_each(|wire| readers[wire.index()] += 1);
    for (index, node) in graph.nodes().iter().enumerate().rev() {
        if let Node::Operation(operation) = node
            && is_live(index, &readers)
        {
            operation.inputs().iter().for_each(|wire| readers[wire.index()] += 1);
        }
    }
    readers
}

fn schedule<'a>(
    graph: &'a Graph,
    results: &[Wire],
    readers: &[u32],
) -> (Vec<Step<'a>>, Vec<[f32; 4]>) {
    let (mut steps, mut constants) = (Vec::<Step>::new(), Vec::<[f32; 4]>::new());
    let mut loaded = vec![false; graph.nodes().len()];
    // The latest load takes on parameters until it has four.
    let (mut count, mut latest) = (0, 0);
    let mut load = |steps: &mut Vec<Step>, wires: &[Wire]| {
        for &wire in wires {
            let Node::Parameter(value) = graph.nodes()[wire.node()] else { continue };
            if std::mem::replace(&mut loaded[wire.node()], true) {
                continue;
            }
            let (group, slot) = (count / 4, count % 4);
            if slot == 0 {
                latest = steps.len();
                let op = Op::Constants(group as u32);
                steps.push(Step { op, inputs: &[], outputs: [None; MAX_OUTPUTS], origin: None });
                constants.push([0.0; 4]);
            }
            steps[latest].outputs[slot] = Some(wire);
            constants[group][slot] = value;
            count += 1;
        }
    };
    for (index, node) in graph.nodes().iter().enumerate() {
        if let Node::Operation(operation) = node
            && is_live(index, readers)
        {
            let inputs = operation.inputs();
            load(&mut steps, inputs);
            steps.push(Step {
                op: operation.op,
                inputs,
                outputs: Wire::outputs(index).map(Some),
                origin: graph.origin_of(index),
            });
        }
    }
    load(&mut steps, results);
    (steps, constants)
}

/// Hands out the register freed last, so that a program touches few cache lines.
#[derive(Default)]
struct Pool {
    free: Vec<u8>,
    used: usize,
}

impl Pool {
    fn take(&mut self) -> Result<u8, Excess> {
        if let Some(register) = self.free.pop() {
            return Ok(register);
        }
        self.used += 1;
        if self.used > OPERANDS { Err(Excess::Registers) } else { Ok((self.used - 1) as u8) }
    }
}
