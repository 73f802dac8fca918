//! A buffer's elements from a `.npy` file.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use npyz::{DType, NpyHeader, Order};

use crate::model::Element;

/// How many elements the file holds, if they are of type `element`.
pub(super) fn count(path: &Path, element: Element) -> io::Result<usize> {
    open(path, element).map(|(_, count)| count)
}

/// The elements, as little-endian bytes.
pub fn read(path: &Path, element: Element) -> io::Result<Vec<u8>> {
    let (mut reader, count) = open(path, element)?;
    let mut bytes = vec![0; count * element.size()];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn open(path: &Path, element: Element) -> io::Result<(BufReader<File>, usize)> {
    let mut reader = BufReader::new(File::open(path)?);
    let header = NpyHeader::from_reader(&mut reader)?;
    let kind = match element {
        // NumPy has no bf16: its bits are saved as u16.
        Element::Bf16 => 'u',
        _ if element.is_float() => 'f',
        _ if element.is_signed_integer() => 'i',
        _ => 'u',
    };
    let wanted = format!("{}{kind}{}", if element.size() == 1 { '|' } else { '<' }, element.size());
    if !matches!(header.dtype(), DType::Plain(held) if held.to_string() == wanted) {
        let held = header.dtype().descr();
        return Err(io::Error::other(format!("it holds {held}, and {element} needs '{wanted}'")));
    }
    if header.order() == Order::Fortran && header.shape().len() > 1 {
        return Err(io::Error::other("it is in Fortran order: save numpy.ascontiguousarray of it"));
    }
    let size =
        header.shape().iter().try_fold(element.size() as u64, |size, &side| size.checked_mul(side));
    let left = reader.get_ref().metadata()?.len().saturating_sub(reader.stream_position()?);
    let size =
        size.filter(|&size| size <= left).ok_or_else(|| io::Error::other("it is cut short"))?;
    Ok((reader, size as usize / element.size()))
}
