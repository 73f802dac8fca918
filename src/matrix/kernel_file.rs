//! The `kernel` key of `case.yaml`.

use std::path::Path;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    npy, sources,
    yaml::{At, List, Many, Text, Yaml},
};
use crate::model::{
    Argument, Buffer, Direction, Element, Fill, Kernel, Number, Place, UserError, Value,
};

/// The limit on all buffers of one kernel together. The host holds three copies of them.
const MAX_BUFFER_BYTES: usize = 2 << 30;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct KernelEntry {
    /// As written in the source, mangled or not.
    name: Text,
    /// Blocks: a number, or `[x, y, z]`. Default: 1.
    grid: Option<List>,
    /// Threads in a block: a number, or `[x, y, z]`. Default: 1.
    block: Option<List>,
    /// Blocks in a cluster: a number, or `[x, y, z]`.
    cluster: Option<List>,
    /// Whether the launch is cooperative. Default: if the kernel uses a grid group.
    cooperative: Option<bool>,
    /// Dynamic shared memory, such as 4096 or 64KiB.
    shared_memory: Option<Text>,
    /// One entry for each parameter, in order.
    args: Option<Many<ArgumentEntry>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ArgumentEntry {
    /// For messages.
    name: Option<Text>,
    /// The element type of a buffer that the kernel reads: i8 to i64, u8 to u64, f16, bf16, f32
    /// or f64.
    #[serde(rename = "in")]
    input: Option<Text>,
    /// The element type of a buffer that the kernel writes.
    out: Option<Text>,
    /// The element type of a buffer that the kernel reads and writes.
    inout: Option<Text>,
    /// A buffer's number of elements. Default: that of `values` or `file`.
    len: Option<Text>,
    /// `random` (the default), `zeros`, `iota` or `edges`.
    fill: Option<Text>,
    /// The least random value. Default: -1 for floats, else the type's least.
    min: Option<Text>,
    /// The greatest random value. Default: 1 for floats, else the type's greatest.
    max: Option<Text>,
    /// Of a random fill.
    seed: Option<Text>,
    /// A buffer's elements, repeated up to `len`.
    values: Option<List>,
    /// A .npy file that holds a buffer's elements.
    file: Option<Text>,
    /// The type of a scalar.
    #[serde(rename = "type")]
    scalar: Option<Text>,
    /// The value of a scalar.
    value: Option<Text>,
    /// The members of a struct that is passed by value.
    fields: Option<Vec<At<ArgumentEntry>>>,
}

pub(super) fn read_kernel(
    yaml: &Yaml,
    dir: &Path,
    at: &At<KernelEntry>,
) -> Result<Kernel, UserError> {
    let entry = &at.value;
    let mut reader = Reader { yaml, dir, count: 0 };
    let args =
        yaml.entries(&entry.args)?.into_iter().map(|(arg, place)| reader.argument(arg, place));
    let shared_memory = entry.shared_memory.as_ref().map(|text| {
        let size = text.as_str().parse::<bytesize::ByteSize>().ok();
        size.and_then(|size| u32::try_from(size.as_u64()).ok()).ok_or_else(|| {
            yaml.error_at(text, format!("`{text}` is not a size such as 4096 or 64KiB"))
        })
    });
    let kernel = Kernel {
        name: entry.name.to_string(),
        grid: dimensions(yaml, &entry.grid, [i32::MAX as u32, 65535, 65535], u64::MAX)?
            .unwrap_or([1; 3]),
        block: dimensions(yaml, &entry.block, [1024, 1024, 64], 1024)?.unwrap_or([1; 3]),
        cluster: dimensions(yaml, &entry.cluster, [16; 3], 16)?,
        cooperative: entry.cooperative,
        shared_memory: shared_memory.transpose()?.unwrap_or(0),
        args: args.try_collect()?,
        seed: 0,
        place: yaml.place(&entry.name),
    };
    let sizes =
        kernel.buffers().into_iter().map(|(_, it)| it.len.saturating_mul(it.element.size()));
    if sizes.fold(0, usize::saturating_add) > MAX_BUFFER_BYTES {
        let len = |it: &&Argument| if let Value::Buffer(own) = &it.value { own.len } else { 0 };
        let longest = kernel.args.iter().max_by_key(len).map(|it| it.place.clone());
        let error = UserError::new("the kernel's buffers are over the limit of 2 GiB").at(longest);
        return Err(error.hint("lower their `len`"));
    }
    Ok(kernel)
}

fn dimensions(
    yaml: &Yaml,
    list: &Option<List>,
    max: [u32; 3],
    max_total: u64,
) -> Result<Option<[u32; 3]>, UserError> {
    let Some(at) = list else { return Ok(None) };
    let items = yaml.items(list);
    if !(1..=3).contains(&items.len()) {
        return Err(yaml.error_at(at, "expected a number, or [x, y, z]"));
    }
    let mut sizes = [1; 3];
    for (axis, text) in items.iter().enumerate() {
        let max = max[axis];
        let size = text.as_str().parse().ok().filter(|size| (1..=max).contains(size));
        let error = || yaml.error_at(text, format!("`{text}` is not a number from 1 to {max}"));
        sizes[axis] = size.ok_or_else(error)?;
    }
    if sizes.iter().map(|&size| u64::from(size)).product::<u64>() > max_total {
        return Err(yaml.error_at(at, format!("no GPU takes more than {max_total} in all")));
    }
    Ok(Some(sizes))
}

struct Reader<'a> {
    yaml: &'a Yaml<'a>,
    dir: &'a Path,
    /// The number of arguments read so far, which gives each its default name and seed.
    count: u64,
}

impl Reader<'_> {
    fn argument(&mut self, entry: &ArgumentEntry, place: Place) -> Result<Argument, UserError> {
        self.count += 1;
        let name =
            entry.name.as_ref().map_or_else(|| format!("argument {}", self.count), Text::to_string);
        let error = |message: &str| UserError::new(format!("`{name}` {message}")).at(place.clone());
        let directions = [
            (Direction::In, &entry.input),
            (Direction::Out, &entry.out),
            (Direction::Inout, &entry.inout),
        ];
        let buffers: Vec<_> =
            directions.iter().filter_map(|(way, it)| Some((*way, it.as_ref()?))).collect();
        let buffer_keys = [&entry.len, &entry.fill, &entry.min, &entry.max, &entry.file];
        let has_buffer_keys = buffer_keys.iter().any(|key| key.is_some()) || entry.values.is_some();
        let value = match (buffers.as_slice(), &entry.scalar, &entry.value, &entry.fields) {
            (&[(direction, element)], None, None, None) => {
                Value::Buffer(self.buffer(entry, direction, self.yaml.value(element)?, &error)?)
            }
            ([], Some(element), Some(value), None) if !has_buffer_keys => {
                let element = self.yaml.value(element)?;
                Value::Scalar { element, bits: self.bits(element, value)? }
            }
            ([], _, None, Some(fields)) if !has_buffer_keys => {
                let yaml = self.yaml;
                let fields =
                    fields.iter().map(|field| self.argument(&field.value, yaml.place(field)));
                Value::Struct(fields.try_collect()?)
            }
            _ => {
                return Err(error("is not a buffer, a scalar or a struct").hint(
                    "write {in: f32, len: 8} (or out, inout), {type: i32, value: 8} or {fields: [...]}",
                ));
            }
        };
        Ok(Argument { name, value, place })
    }

    fn bits(&self, element: Element, text: &Text) -> Result<u64, UserError> {
        element.parse(text.as_str()).map_err(|error| self.yaml.error_at(text, error))
    }

    fn buffer(
        &self,
        entry: &ArgumentEntry,
        direction: Direction,
        element: Element,
        error: &dyn Fn(&str) -> UserError,
    ) -> Result<Buffer, UserError> {
        let len = entry.len.as_ref().map(|len| self.bits(Element::U64, len)).transpose()?;
        let len = len.map(|len| len as usize);
        let named = entry.fill.as_ref().map(Text::as_str);
        let bounded = entry.min.is_some() || entry.max.is_some();
        let (fill, own_len) = match (named, &entry.values, &entry.file) {
            (None, None, None) if direction == Direction::Out && !bounded => (Fill::Poison, None),
            _ if direction == Direction::Out => {
                return Err(error("is an `out` buffer, which has no fill").hint("make it `inout`"));
            }
            (None | Some("random"), None, None) => (self.random(entry, element, error)?, None),
            _ if bounded => {
                return Err(error("has `min` or `max`, which only a random fill takes"));
            }
            (Some("zeros"), None, None) => (Fill::Zeros, None),
            (Some("iota"), None, None) => (Fill::Iota, None),
            (Some("edges"), None, None) => (Fill::Edges, None),
            (None | Some("values"), Some(_), None) => {
                let values = self.yaml.items(&entry.values);
                let bits = values.iter().map(|value| self.bits(element, value));
                (Fill::Values(bits.try_collect()?), Some(values.len()))
            }
            (None | Some("file"), None, Some(name)) => {
                let path = sources::existing(self.yaml, self.dir, name)?;
                let count = npy::count(&self.dir.join(&path), element)
                    .map_err(|cause| self.yaml.error_at(name, format!("{name}: {cause}")))?;
                if len.is_some_and(|len| len != count) {
                    let message = format!("has another `len` than {name}, which holds {count}");
                    return Err(error(&message));
                }
                (Fill::File(path), Some(count))
            }
            _ => {
                let message = "needs one fill: random, zeros, iota, edges, `values` or a `file`";
                return Err(error(message));
            }
        };
        match (len.or(own_len), own_len) {
            (None | Some(0), _) | (_, Some(0)) => Err(error("needs a `len` of 1 or more")),
            (Some(len), Some(own)) if own > len => Err(error("has more `values` than its `len`")),
            (Some(len), _) => Ok(Buffer { direction, element, len, fill }),
        }
    }

    fn random(
        &self,
        entry: &ArgumentEntry,
        element: Element,
        error: &dyn Fn(&str) -> UserError,
    ) -> Result<Fill, UserError> {
        let (least, greatest) = if element.is_float() { (-1, 1) } else { element.integer_range() };
        let bound = |text: &Option<Text>, default| match text {
            Some(text) => self.bits(element, text),
            None => Ok(element.encode(Number::Int(default))),
        };
        let (min, max) = (bound(&entry.min, least)?, bound(&entry.max, greatest)?);
        let in_order = match (element.decode(min), element.decode(max)) {
            (Number::Int(min), Number::Int(max)) => min <= max,
            (min, max) => (0.0..=f64::MAX).contains(&(max.as_f64() / 2.0 - min.as_f64() / 2.0)),
        };
        if !in_order {
            return Err(error("needs a finite `min` and `max`, in that order"));
        }
        Ok(Fill::Random { min, max, seed: self.yaml.number(&entry.seed)?.unwrap_or(self.count) })
    }
}
