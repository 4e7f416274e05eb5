//! Fetching the images in view. One part is on its way from each server at a time, so a slow link
//! still has room for echoes.

use muster_protocol::wire::ToServer;
use muster_term::limits::MAX_IMAGE_BYTES;
use muster_term::{Image, ImageKey};

use super::Effect;
use crate::state::{Download, PaneKey, ServerId, State};

const LOCAL_PART_BYTES: u32 = 1 << 20;
const REMOTE_PART_BYTES: u32 = 32 << 10;

impl State {
    pub(super) fn fetch_images(&mut self) {
        if !self.has_placements() {
            return;
        }
        let in_view: Vec<(PaneKey, Image)> = (self.view.windows.iter())
            .flat_map(|window| self.placements_in(window).map(|shown| (window.pane, shown.image)))
            .collect();
        let is_in_view = |key| in_view.iter().any(|(_, image)| image.key == key);
        for &(PaneKey { server, pane }, image) in &in_view {
            if self.server(server).is_up()
                && self.server(server).download.is_none()
                && self.images.data(image.key).is_none()
                && image.bytes as usize <= MAX_IMAGE_BYTES
                && self.images.make_room(image.bytes as usize, is_in_view)
            {
                self.fetch_part(server, Download { pane, image, data: Vec::new() });
            }
        }
    }

    fn fetch_part(&mut self, id: ServerId, download: Download) {
        let server = self.server_mut(id);
        let (pane, key, offset) = (download.pane, download.image.key, download.data.len() as u32);
        let count = if server.name.is_some() { REMOTE_PART_BYTES } else { LOCAL_PART_BYTES };
        server.download = Some(download);
        self.effects.push(Effect::Send(id, ToServer::FetchImage { pane, key, offset, count }));
    }

    /// Without bytes the image is gone, and a frame will take its placements away.
    pub(super) fn image_part(&mut self, id: ServerId, key: ImageKey, offset: u32, bytes: &[u8]) {
        let is_awaited = |download: &mut Download| {
            (download.image.key, download.data.len()) == (key, offset as usize)
        };
        let Some(mut download) = self.server_mut(id).download.take_if(is_awaited) else { return };
        download.data.extend_from_slice(bytes);
        if download.data.len() >= download.image.bytes as usize {
            self.images.keep(key, download.data);
        } else if !bytes.is_empty() {
            self.fetch_part(id, download);
        }
    }
}
